-- One row for each measure of the raw logs. The thresholds are applied in liftmart_check_results.
{{ config(meta={'kinds': ['event', 'attribute']}) }}

with run as ({{ liftmart.this_run('liftmart_plan') }}),

days as ({{ liftmart.this_run('liftmart_days') }}),

windows as ({{ liftmart.whole_span() }}),

features as ({{ liftmart.this_run('liftmart_features') }} and period = 'main'),

logs as (
    select
        source_name,
        sum(n_rows) as n_rows,
        sum(n_without_customer) as n_without_customer,
        sum(if(occurred_on is null, n_rows, 0)) as n_without_time,
        sum(n_without_value) as n_without_value,
        sum(n_without_profit) as n_without_profit,
        sum(n_left_out) as n_left_out,
        sum(n_failed_casts) as n_failed_casts,
        sum(n_negative) as n_negative,
        sum(n_repeated) as n_repeated,
        bool_or(repeats_are_estimated) as repeats_are_estimated,
        min(occurred_on) as first_day,
        max(occurred_on) as last_day,
        if(source_name = 'events', 'event_name', 'amount') as value_name
    from days
    group by source_name
),

per_log as (
    select
        inline(array(
        {% for count, column in [
            ('n_without_customer', "'customer_id'"),
            ('n_without_time', "'occurred_at'"),
            ('n_without_value', 'logs.value_name')
        ] %}
                (
                    'null_keys',
                    concat(logs.source_name, '.', {{ column }}),
                    logs.{{ count }} / logs.n_rows,
                    format_string('%,d of %,d rows have none.', logs.{{ count }}, logs.n_rows)
                ),
            {% endfor %}
            (
                'rows_left_out', string(logs.source_name), cast(logs.n_left_out as double),
                format_string(
                    '%,d of %,d rows left out: %,d have no customer, %,d no time, %,d no %s.',
                    logs.n_left_out, logs.n_rows, logs.n_without_customer, logs.n_without_time,
                    logs.n_without_value, logs.value_name
                )
            ),
            (
                'failed_casts', string(logs.source_name), cast(logs.n_failed_casts as double),
                format_string('%,d rows have an unreadable time or number.', logs.n_failed_casts)
            ),
            (
                'repeated_lines', string(logs.source_name), cast(logs.n_repeated as double),
                format_string(
                    '%,d rows repeat another%s. They are kept.',
                    logs.n_repeated, if(logs.repeats_are_estimated, ', judging by a sample', '')
                )
            ),
            if(logs.source_name = 'events', (
                'events_cover_window', 'events',
                cast(
                    greatest(datediff(windows.action_end, logs.last_day) - 1, 0)
                    + greatest(datediff(logs.first_day, windows.as_of), 0) as double
                ),
                format_string(
                    'Events run from %s to %s; they are needed for as_of, %s, and through %s.',
                    string(logs.first_day), string(logs.last_day),
                    string(windows.as_of), string(date_sub(windows.action_end, 1))
                )
            ), (
                'negative_amounts', 'transactions.amount', cast(logs.n_negative as double),
                format_string('%,d lines are negative. They count as returns.', logs.n_negative)
            ))
        )) as (check_name, subject, observed, message)
    from logs
    cross join windows
),

customers as (
    select
        count(*) as n_rows,
        count_if(customer_id is null) as n_without_id,
        count_if(valid_from is null) as n_undated
    from {{ ref('liftmart_stg_customers') }}
),

-- An attribute has no features to count its customers' versions in.
token_versions as (
    select
        customers.customer_id,
        customers.valid_from,
        count(distinct to_json(customers.attributes)) as n_versions
    from {{ ref('liftmart_stg_customers') }} as customers
    inner join run on coalesce(customers.valid_from < run.as_of, true)
    where array_contains(run.families.source, 'customers') and customers.customer_id is not null
    group by customers.customer_id, customers.valid_from
),

versions as (
    select
        customer_id,
        n_versions
    from features
    union all
    select
        customer_id,
        max_by(n_versions, struct(valid_from)) as n_versions
    from token_versions
    group by customer_id
),

conflicts as (
    select count(distinct customer_id) as n_customers from versions
    where n_versions > 1
),

per_customers as (
    select
        inline(array(
            (
                'duplicate_ids', 'customers.customer_id', cast(conflicts.n_customers as double),
                format_string(
                    'Duplicate ids: %,d customers have conflicting rows in force at as_of.',
                    conflicts.n_customers
                )
            ),
            (
                'rows_left_out', 'customers', cast(customers.n_without_id as double),
                format_string(
                    '%,d rows have no customer_id and are left out.', customers.n_without_id
                )
            ),
            (
                'undated_attributes', 'customers', cast(customers.n_undated as double),
                format_string(
                    '%,d rows have no valid_from. Results that depend on them are withheld.',
                    customers.n_undated
                )
            )
        )) as (check_name, subject, observed, message)
    from customers
    cross join conflicts
    where customers.n_rows > 0
)

select * from per_log
where
    check_name != 'events_cover_window'
    or (select bool_or(not pools or array_contains(families.source, 'events')) from run)
union all
select
    'rows_left_out' as check_name,
    'transactions.profit' as subject,
    logs.n_without_profit as observed,
    format_string('%,d lines have no profit, and add none.', logs.n_without_profit) as message
from logs
inner join run on array_contains(run.measures.measure, 'profit')
where logs.source_name = 'transactions'
union all
select * from per_customers
union all
select
    'short_history' as check_name,
    'transactions' as subject,
    greatest(run.lookback_days - datediff(windows.last_as_of, windows.data_start), 0) as observed,
    format_string(
        'There are %,d days of history for a look-back of %,d. "First" means first in the data.',
        greatest(datediff(windows.last_as_of, windows.data_start), 0), run.lookback_days
    ) as message
from windows
cross join run

-- One row for each period and customer in the cohort. Nothing here happened on or after as_of.
-- Features are a map, in which an absent key is 0, so 2,000 of them need no more SQL than 20.
with windows as ({{ liftmart.this_run('liftmart_windows') }}),

cohort as ({{ liftmart.this_run('liftmart_cohort') }}),

history as ({{ liftmart.this_run('liftmart_purchase_history') }}),

takings as ({{ liftmart.this_run('liftmart_takings') }}),

actions as ({{ liftmart.this_run('liftmart_actions') }}),

spans as (select explode(array('30d', 'lookback')) as name),

contributions as (
    select /*+ broadcast(windows) */
        windows.period,
        lines.customer_id,
        concat('spend_in:', lines.category) as feature,
        lines.amount as value
    from {{ ref('liftmart_stg_transactions') }} as lines
    inner join windows
        on windows.lookback_start <= lines.occurred_on and lines.occurred_on < windows.as_of
    where lines.is_usable and lines.category is not null
    union all
    select /*+ broadcast(windows, spans) */
        windows.period,
        events.customer_id,
        concat('events_', spans.name, ':', events.event_name) as feature,
        1 as value
    from {{ ref('liftmart_stg_events') }} as events
    inner join windows
        on windows.lookback_start <= events.occurred_on and events.occurred_on < windows.as_of
    cross join spans
    where
        events.is_usable
        and (spans.name = 'lookback' or datediff(windows.as_of, events.occurred_on) <= 30)
    union all
    select /*+ broadcast(windows, actions) */
        windows.period,
        takings.customer_id,
        concat('earlier:', takings.action) as feature,
        if(windows.period = 'main', takings.n_before, takings.n_before_placebo) as value
    from takings
    inner join actions on takings.action = actions.action
    cross join windows
    where
        actions.occurrence = 'any'
        and if(windows.period = 'main', takings.n_before, takings.n_before_placebo) > 0
),

-- One shuffle by customer serves both groupings.
by_customer as (
    select /*+ repartition(customer_id) */ * from contributions
),

totals as (
    select
        period,
        customer_id,
        feature,
        round(sum(value), 6) as value
    from by_customer
    group by period, customer_id, feature
),

sparse as (
    select
        period,
        customer_id,
        collect_list((feature, value)) as entries,
        count_if(startswith(feature, 'spend_in:')) as n_categories
    from totals
    group by period, customer_id
),

versions as (
    select
        windows.period,
        customers.customer_id,
        customers.attributes,
        rank() over (
            partition by windows.period, customers.customer_id order by customers.valid_from desc
        ) as recency
    from {{ ref('liftmart_stg_customers') }} as customers
    inner join windows on customers.valid_from is null or customers.valid_from < windows.as_of
),

in_force as (
    select
        period,
        customer_id,
        any_value(attributes) as attributes,
        -- More than one blocks the run: there is no telling which is right.
        count(distinct to_json(attributes)) as n_versions
    from versions
    where recency = 1
    group by period, customer_id
)

select
    cohort.period,
    cohort.customer_id,
    map_from_entries(concat(
        cast(coalesce(
            history.entries,
            array(('recency_days', cast(null as double)), ('tenure_days', cast(null as double)))
        ) as array<struct<feature: string, value: double>>),
        coalesce(sparse.entries, array()),
        array(named_struct(
            'feature', 'categories_lookback',
            'value', cast(coalesce(sparse.n_categories, 0) as double)
        ))
    )) as features,
    in_force.attributes,
    coalesce(in_force.n_versions, 0) as n_versions
from cohort
left join history on cohort.period = history.period and cohort.customer_id = history.customer_id
left join sparse on cohort.period = sparse.period and cohort.customer_id = sparse.customer_id
left join in_force on cohort.period = in_force.period and cohort.customer_id = in_force.customer_id

-- One row for each period, window and customer in the cohort. Nothing here happened on or after
-- its as_of, except that someone who is new in the window is described by their first day.
-- Features are a map, in which an absent key is 0, so 2,000 of them need no more SQL than 20.
with run as ({{ liftmart.this_run('liftmart_plan') }}),

cohort as ({{ liftmart.cohort_windows() }}),

newcomers as ({{ liftmart.this_run('liftmart_cohort') }} and first_day is not null),

history as ({{ liftmart.this_run('liftmart_purchase_history') }}),

takings as ({{ liftmart.this_run('liftmart_takings') }}),

actions as (
    {{ liftmart.this_run('liftmart_actions') }} and occurrence = 'any' and not of_newcomers
),

windows as ({{ liftmart.this_run('liftmart_windows') }}),

span as (
    select
        min(lookback_start) as first_day,
        max(as_of) as last_as_of
    from windows
),

measures as (select inline(measures) from run),

spans as (select explode(array('30d', 'lookback')) as name),

happenings as (
    select
        customer_id,
        occurred_on,
        'lookback' as reach,
        concat('spend_in:', category) as feature,
        amount as value
    from {{ ref('liftmart_stg_transactions') }}
    where is_usable and category is not null
    union all
    select /*+ broadcast(spans) */
        events.customer_id,
        events.occurred_on,
        spans.name as reach,
        concat('events_', spans.name, ':', events.event_name) as feature,
        1 as value
    from {{ ref('liftmart_stg_events') }} as events
    cross join spans
    where events.is_usable
    union all
    -- An outcome's own past says most about its future.
    select /*+ broadcast(measures, spans) */
        given.customer_id,
        given.occurred_on,
        spans.name as reach,
        concat('past_', spans.name, ':', given.measure) as feature,
        given.value
    from {{ ref('liftmart_stg_measures') }} as given
    inner join measures on given.measure = measures.measure and given.dated_by = measures.value
    cross join spans
    where given.value is not null
    union all
    select /*+ broadcast(measures) */
        lines.customer_id,
        lines.occurred_on,
        'lookback' as reach,
        concat('past_lookback:', measures.measure) as feature,
        lines.amount as value
    from {{ ref('liftmart_stg_transactions') }} as lines
    inner join measures
        on
            measures.purchase_column != 'category'
            and lines.labels[measures.purchase_column] = measures.value
    where lines.is_usable
    union all
    select /*+ broadcast(actions) */
        takings.customer_id,
        takings.occurred_on,
        'ever' as reach,
        concat('earlier:', takings.action) as feature,
        takings.n_that_day as value
    from takings
    inner join actions on takings.action = actions.taken_as
),

-- One shuffle by customer serves the join and both groupings.
by_customer as (
    select /*+ broadcast(span), repartition(customer_id) */ happenings.*
    from happenings
    inner join span
        on
            happenings.occurred_on < span.last_as_of
            and (happenings.reach = 'ever' or happenings.occurred_on >= span.first_day)
),

totals as (
    select
        cohort.period,
        cohort.window_number,
        cohort.customer_id,
        past.feature,
        round(sum(past.value) * max(
            if(past.reach = 'lookback', greatest(cohort.lookback_days / cohort.days_seen, 1), 1)
        ), 6) as value
    from by_customer as past
    inner join cohort
        on
            past.customer_id = cohort.customer_id
            and past.occurred_on < cohort.as_of
            and case past.reach
                when 'lookback' then past.occurred_on >= cohort.lookback_start
                when '30d'
                    then
                        datediff(cohort.as_of, past.occurred_on)
                        <= least(30, cohort.lookback_days)
                else true
            end
    group by cohort.period, cohort.window_number, cohort.customer_id, past.feature
),

sparse as (
    select
        period,
        window_number,
        customer_id,
        collect_list((feature, value)) as entries,
        count_if(startswith(feature, 'spend_in:')) as n_categories
    from totals
    group by period, window_number, customer_id
),

arrivals as (
    select
        period,
        window_number,
        customer_id,
        get(filter(sales, sale -> sale.days_in = first_day), 0) as sale,
        array(
            ('first_seen_on_day', first_day + 1d),
            ('first_day_lines', coalesce(double(sale.n_lines), 0)),
            ('first_day_spend', coalesce(sale.spend, 0))
        ) as entries
    from newcomers
),

versions as (
    select
        customer_id,
        to_date(valid_from) as valid_on,
        any_value(attributes) as attributes,
        -- More than one blocks the run: there is no telling which is right.
        count(distinct to_json(attributes)) as n_versions,
        to_date(lead(valid_from) over (partition by customer_id order by valid_from)) as next_on
    from {{ ref('liftmart_stg_customers') }}
    group by customer_id, valid_from
),

described as (
    select
        cohort.*,
        date_add(cohort.as_of, coalesce(cohort.first_day + 1, 0)) as known_before
    from cohort
)

select
    period,
    window_number,
    described.customer_id,
    map_from_entries(concat(
        cast(coalesce(
            history.entries,
            array(('recency_days', cast(null as double)), ('tenure_days', cast(null as double)))
        ) as array<struct<feature: string, value: double>>),
        coalesce(sparse.entries, array()),
        cast(concat(
            array(('categories_lookback', double(coalesce(sparse.n_categories, 0)))),
            coalesce(arrivals.entries, array()),
            if(described.days_seen is null, array(), array((concat('window:', cohort_start), 1d)))
        ) as array<struct<feature: string, value: double>>)
    )) as features,
    versions.attributes,
    coalesce(versions.n_versions, 0) as n_versions
from described
left join history using (period, window_number, customer_id)
left join sparse using (period, window_number, customer_id)
left join arrivals using (period, window_number, customer_id)
left join versions
    on
        described.customer_id = versions.customer_id
        and coalesce(versions.valid_on < described.known_before, true)
        and coalesce(versions.next_on >= described.known_before, true)

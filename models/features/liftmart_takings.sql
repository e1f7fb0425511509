-- One row for each candidate action and customer in the population who ever took it.
-- acted_on counts the days from as_of to their first time in the action window.
with run as ({{ liftmart.this_run('liftmart_plan') }}),

windows as ({{ liftmart.this_run('liftmart_windows') }}),

population as ({{ liftmart.this_run('liftmart_population') }}),

wanted as (select inline(actions) from run),

looked_at as (select distinct purchase_column from wanted),

dates as (
    select
        max(if(period = 'main', as_of, null)) as as_of,
        max(if(period = 'placebo', as_of, null)) as placebo_as_of,
        max(outcome_start) as outcome_start,
        max(outcome_end) as outcome_end
    from windows
),

purchases as (
    select * from {{ ref('liftmart_stg_transactions') }}
    where is_usable and amount > 0
),

purchase_days as (
    select distinct
        purchases.customer_id,
        purchases.occurred_on
    from purchases
    inner join dates
        on dates.as_of <= purchases.occurred_on and purchases.occurred_on < dates.outcome_start
),

acts as (
    select
        purchases.customer_id,
        purchases.occurred_on,
        looked_at.purchase_column,
        purchases.labels[looked_at.purchase_column] as value,
        true as bought_that_day
    from purchases
    cross join looked_at
    where looked_at.purchase_column is not null
    union all
    select
        events.customer_id,
        events.occurred_on,
        null as purchase_column,
        events.event_name as value,
        purchase_days.customer_id is not null as bought_that_day
    from {{ ref('liftmart_stg_events') }} as events
    left join purchase_days
        on
            events.customer_id = purchase_days.customer_id
            and events.occurred_on = purchase_days.occurred_on
    where events.is_usable
),

matched as (
    select /*+ broadcast(named, starred, dates) */
        acts.*,
        dates.*,
        coalesce(named.position, starred.position) as position
    from acts
    cross join dates
    -- A value that the spec names keeps its own settings, even where "*" would cover it.
    left join wanted as named
        on acts.value = named.value and isnull(acts.purchase_column) = isnull(named.purchase_column)
    left join wanted as starred
        on starred.value = '*' and acts.purchase_column <=> starred.purchase_column
    where
        acts.value is not null
        and acts.occurred_on < dates.outcome_end
        and if(
            named.position is null,
            starred.position is not null,
            acts.purchase_column <=> named.purchase_column
        )
),

takings as (
    select
        position,
        customer_id,
        concat(if(purchase_column is null, '', 'first_purchase_in:'), value) as action,
        count_if(occurred_on < as_of) as n_before,
        count_if(occurred_on < placebo_as_of) as n_before_placebo,
        purchase_column is null as is_event,
        collect_list(if(
            occurred_on >= as_of and occurred_on < outcome_start, datediff(occurred_on, as_of), null
        )) as days_in,
        bool_or(occurred_on >= outcome_start) as after_window,
        bool_or(occurred_on >= as_of and occurred_on < outcome_start and bought_that_day)
            as at_the_till
    from matched
    group by position, customer_id, purchase_column, value
)

select
    takings.* except (days_in),
    population.left_out,
    size(takings.days_in) > 0 as in_window,
    array_min(takings.days_in) as acted_on,
    size(takings.days_in) - size(array_remove(takings.days_in, array_min(takings.days_in)))
        as n_that_day,
    wanted.occurrence = 'any' or takings.n_before = 0 as is_eligible,
    population.window_orders > 0 as is_active
from takings
inner join wanted on takings.position = wanted.position
inner join population on takings.customer_id = population.customer_id
where population.period = 'main'

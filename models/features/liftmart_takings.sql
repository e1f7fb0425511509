-- One row for each candidate action, customer and day on which they took it; only the first day,
-- unless any counts. window_number is set where that day makes them a taker in a window.
with run as ({{ liftmart.this_run('liftmart_plan') }}),

window_days as ({{ liftmart.window_days() }}),

population as (
    select * from ({{ liftmart.this_run('liftmart_population') }})
    where period = 'main' and left_out is distinct from 'shared'
),

wanted as (select inline(actions) from run),

looked_at as (
    select
        purchase_column,
        collect_set(value = '*') as are_each
    from wanted
    group by purchase_column
),

purchases as (
    select * from {{ ref('liftmart_stg_transactions') }}
    where is_usable and amount > 0
),

-- Each made-up action falls on one line in so many that about a fifth of the buyers take it.
odds as (
    select greatest(5, bigint(5 * avg(aggregate(orders.n_lines, 0l, (a, b) -> a + b)))) as one_in
    from population
    cross join run
    where run.n_made_up > 0 and size(population.orders) > 0
),

draws as (
    select
        run.n_made_up,
        odds.one_in,
        explode(sequence(0l, run.n_made_up - 1l, odds.one_in)) as first_number
    from run
    cross join odds
    where run.n_made_up > 0
),

drawn as (
    select /*+ broadcast(draws) */
        purchases.customer_id,
        purchases.occurred_on,
        purchases.occurred_at,
        draws.n_made_up,
        draws.first_number + pmod(
            xxhash64(
                draws.first_number, purchases.customer_id, purchases.occurred_at,
                purchases.order_id, purchases.product_id, purchases.category, purchases.amount
            ),
            draws.one_in
        ) as number
    from purchases
    cross join draws
    where purchases.occurred_on >= (select min(window_days.as_of) from window_days)
),

acts as (
    select /*+ broadcast(looked_at) */
        purchases.customer_id,
        purchases.occurred_on,
        purchases.occurred_at,
        purchases.labels,
        looked_at.*,
        purchases.labels[looked_at.purchase_column] as value
    from purchases
    inner join looked_at on looked_at.purchase_column != ''
    union all
    select /*+ broadcast(looked_at) */
        events.customer_id,
        events.occurred_on,
        events.occurred_at,
        events.labels,
        looked_at.*,
        events.event_name as value
    from {{ ref('liftmart_stg_events') }} as events
    inner join looked_at on looked_at.purchase_column is null
    where events.is_usable
    union all
    select
        customer_id,
        occurred_on,
        occurred_at,
        null as labels,
        '' as purchase_column,
        array(true) as are_each,
        string(number + 1) as value
    from drawn
    where number < n_made_up
),

keyed as (
    select
        *,
        explode(are_each) as is_each
    from acts
    where value is not null
),

named as (
    select /*+ broadcast(wanted) */
        keyed.customer_id,
        keyed.occurred_on,
        keyed.occurred_at,
        wanted.position,
        try_cast(keyed.labels[wanted.dose_column] as double) as dose,
        coalesce(wanted.name, concat(wanted.prefix, keyed.value)) as action
    from keyed
    inner join wanted
        on
            keyed.purchase_column <=> wanted.purchase_column
            and keyed.is_each = (wanted.name is null)
            and if(keyed.is_each, '*', keyed.value) = wanted.value
),

-- An action that the spec names keeps its own settings, even where "*" would cover it.
matched as (
    select /*+ broadcast(wanted), repartition(customer_id) */ named.*
    from named
    left anti join wanted on named.action = wanted.name and named.position != wanted.position
),

days as (
    select
        customer_id,
        occurred_on,
        position,
        action,
        int(count(*)) as n_that_day,
        min(occurred_at) as acted_at,
        avg(dose) as mean_dose,
        sum(dose) as total_dose,
        lag(occurred_on) over (partition by customer_id, position, action order by occurred_on)
            as previous_on
    from matched
    group by customer_id, occurred_on, position, action
),

settings as (
    select distinct
        position,
        occurrence,
        counts_from_action,
        purchase_column is null as is_event
    from wanted
)

select /*+ broadcast(settings, window_days) */
    days.customer_id,
    days.occurred_on,
    days.position,
    days.action,
    days.n_that_day,
    settings.is_event,
    if(settings.is_event, days.mean_dose, days.total_dose) as dose,
    window_days.window_number,
    population.first_seen >= window_days.as_of as is_new,
    population.first_seen = days.occurred_on as is_first_day,
    array_contains(population.orders.bought_on, days.occurred_on) as at_the_till,
    -- Two times of midnight are dates, which don't say what came first.
    settings.counts_from_action and exists(
        population.orders,
        o -> o.bought_on = days.occurred_on and o.bought_at <= days.acted_at
        and days.acted_at > days.occurred_on
    ) as bought_first
from days
inner join settings
    on
        days.position = settings.position
        and (settings.occurrence = 'any' or days.previous_on is null)
inner join population on days.customer_id = population.customer_id
-- A window of one date lists its actions, and a regular one lists those that it is not for.
left join window_days
    on
        days.occurred_on = window_days.occurred_on
        and coalesce(days.previous_on < window_days.as_of, true)
        and settings.counts_from_action = (window_days.schedule = 'action')
        and array_contains(window_days.actions, days.action) = (window_days.schedule != 'regular')

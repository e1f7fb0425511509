-- One row for each window and customer in it: the actions that they took there, and whether they
-- are a control for the others. Across many windows, a sample of the controls is enough.
with run as ({{ liftmart.this_run('liftmart_plan') }}),

windows as ({{ liftmart.this_run('liftmart_windows') }} and period = 'main'),

population as (
    select * from ({{ liftmart.this_run('liftmart_population') }})
    where period = 'main' and left_out is distinct from 'shared'
),

takings as ({{ liftmart.this_run('liftmart_takings') }}),

actions as ({{ liftmart.this_run('liftmart_actions') }}),

everyone as (
    select
        greatest(count(*), 1) as n_customers,
        greatest(sum(size(orders)), 1) as n_orders
    from population
),

takers as (
    select
        comparison,
        of_newcomers,
        explode(takers_by_window) as (window_number, n_takers)
    from actions
),

demand as (
    select
        window_number,
        max(if(comparison = 'active', 0, n_takers)) as n_takers,
        max(if(comparison = 'active', n_takers, 0)) as n_active_takers,
        bool_or(of_newcomers) as has_newcomers
    from takers
    group by window_number
),

-- From 3 to 30 controls for each taker, and two windows for each customer if that allows.
sized as (
    select
        windows.*,
        coalesce(demand.has_newcomers, false) as has_newcomers,
        count(*) over () as n_windows,
        everyone.n_orders / everyone.n_customers * datediff(windows.action_end, windows.as_of)
        / datediff(max(windows.action_end) over (), min(windows.as_of) over ()) as usual_orders,
        greatest(demand.n_takers, demand.n_active_takers * (1 + 1 / usual_orders), 0) as n_takers,
        everyone.n_customers
    from windows
    cross join everyone
    left join demand on windows.window_number = demand.window_number
),

shares as (
    select
        sized.*,
        if(run.samples_controls and sized.n_windows > 1, least(1, greatest(
            3 * sized.n_takers,
            least(
                greatest(30 * sized.n_takers, 200),
                greatest(2 * sized.n_customers, 300000) / sized.n_windows
            )
        ) / sized.n_customers), 1) as control_share
    from sized
    cross join run
),

-- The draw stays the same as data arrives.
controls as (
    select /*+ broadcast(shares) */
        population.customer_id,
        shares.window_number,
        shares.as_of,
        shares.outcome_end
    from population
    inner join shares
        on if(
            population.first_seen < shares.as_of,
            pmod(xxhash64(population.customer_id, shares.as_of), 1000000)
            < 1000000 * shares.control_share,
            shares.has_newcomers and population.first_seen < shares.action_end
        )
),

numbered as (
    select /*+ broadcast(actions) */
        takings.*,
        actions.action_number,
        actions.occurrence,
        if(actions.of_newcomers, takings.is_new and takings.is_first_day, not takings.is_new)
            as is_taker
    from takings
    inner join actions on takings.action = actions.taken_as
),

entries as (
    select
        customer_id,
        window_number,
        true as is_taker,
        action_number,
        occurred_on,
        n_that_day,
        dose
    from numbered
    where is_taker
    union all
    select
        controls.customer_id,
        controls.window_number,
        false as is_taker,
        numbered.action_number,
        min(numbered.occurred_on) as occurred_on,
        0 as n_that_day,
        double(null) as dose
    from controls
    left join numbered
        on
            controls.customer_id = numbered.customer_id
            and controls.outcome_end > numbered.occurred_on
            and (numbered.occurrence = 'first' or controls.as_of <= numbered.occurred_on)
    group by controls.customer_id, controls.window_number, numbered.action_number
),

dated as (
    select /*+ broadcast(shares) */
        entries.*,
        shares.control_share,
        datediff(entries.occurred_on, shares.as_of) as day
    from entries
    inner join shares on entries.window_number = shares.window_number
)

-- A control's others have the day of their next taking, which is negative if they are not eligible.
select
    window_number,
    customer_id,
    not bool_and(is_taker) as is_control,
    double(max(control_share)) as control_share,
    sort_array(collect_list(if(is_taker, (action_number, day, n_that_day, dose), null))) as taken,
    sort_array(collect_list(if(not is_taker and day is not null, (action_number, day), null)))
        as others
from dated
group by window_number, customer_id

-- One row for each period, window and customer in it, with their arms and what they did in and
-- around it. Days count from its as_of, and first_day is set for those who are new in it.
-- The placebo keeps the real arms. The period list is everyone today, to decide for.
with windows as ({{ liftmart.this_run('liftmart_windows') }}),

arms as ({{ liftmart.this_run('liftmart_arms') }}),

actions as ({{ liftmart.this_run('liftmart_actions') }} and occurrence = 'first'),

takings as ({{ liftmart.this_run('liftmart_takings') }}),

population as (
    {{ liftmart.this_run('liftmart_population') }} and left_out is distinct from 'shared'
),

activity as ({{ liftmart.this_run('liftmart_activity') }}),

flows as ({{ liftmart.this_run('liftmart_flows') }}),

placed as (
    select /*+ broadcast(windows) */
        population.period,
        arms.*,
        if(
            population.first_seen >= windows.as_of,
            datediff(population.first_seen, windows.as_of),
            null
        ) as first_day,
        filter(
            population.orders,
            o -> windows.as_of <= o.bought_on and o.bought_on < windows.action_end
        ) as orders,
        transform(
            filter(
                activity.days,
                d -> d.occurred_on < windows.action_end and windows.period = 'main'
                and date_sub(windows.as_of, {{ liftmart.project().lead_days }}) <= d.occurred_on
            ),
            d -> named_struct(
                'days_in', datediff(d.occurred_on, windows.as_of),
                'n_lines', d.n_lines,
                'spend', d.spend
            )
        ) as sales,
        transform(
            filter(
                flows.flows,
                f -> windows.curve_start <= f.occurred_on and f.occurred_on < windows.outcome_end
            ),
            f -> named_struct(
                'measure', f.measure,
                'day', datediff(f.occurred_on, windows.as_of),
                'origin', datediff(f.origin, windows.as_of),
                'is_refund', f.is_refund,
                'is_own', f.is_own,
                'value', f.value
            )
        ) as flows,
        exists(
            in_main.orders,
            o -> date_add(windows.as_of, windows.shift_days) <= o.bought_on
            and o.bought_on < date_add(windows.action_end, windows.shift_days)
        ) as is_active_in_main
    from arms
    inner join population on arms.customer_id = population.customer_id
    inner join population as in_main
        on arms.customer_id = in_main.customer_id and in_main.period = 'main'
    inner join windows
        on population.period = windows.period and arms.window_number = windows.window_number
    left join activity on arms.customer_id = activity.customer_id
    left join flows on arms.customer_id = flows.customer_id
    where population.period != 'list'
)
{% if liftmart.project().makes_lists %}
    , today as (  -- noqa: LT04,LT08
        select /*+ broadcast(actions) */
            population.customer_id,
            sort_array(collect_set(actions.action_number)) as done
        from population
        left join takings on population.customer_id = takings.customer_id
        left join actions on takings.action = actions.taken_as
        where population.period = 'list'
        group by population.customer_id
    )
{% endif %}

select
    period,
    window_number,
    customer_id,
    first_day,
    is_control,
    control_share,
    bigint(size(orders)) as window_orders,
    aggregate(orders.n_lines, 0l, (a, b) -> a + b) as window_lines,
    size(orders) > 0 and is_active_in_main as is_active,
    taken.action_number as taken,
    taken.day as acted_on,
    taken.n_that_day as own_lines,
    taken.dose as doses,
    others.action_number as others,
    others.day as others_on,
    coalesce(sales, array()) as sales,
    coalesce(flows, array()) as flows
from placed
where period = 'main' or first_day is null
{% if liftmart.project().makes_lists %}
    union all
    select
        'list' as period,
        0 as window_number,
        customer_id,
        null as first_day,
        true as is_control,
        1 as control_share,
        0 as window_orders,
        0 as window_lines,
        false as is_active,
        array() as taken,
        array() as acted_on,
        array() as own_lines,
        array() as doses,
        done as others,
        array_repeat(-1, size(done)) as others_on,
        array() as sales,
        array() as flows
    from today
{% endif %}

-- One row for each period and customer, with the actions that they took and those that they
-- could not. They are a control for every other action. The placebo keeps the real arms.
with population as ({{ liftmart.this_run('liftmart_population') }}),

takings as ({{ liftmart.this_run('liftmart_takings') }}),

actions as ({{ liftmart.this_run('liftmart_actions') }}),

activity as ({{ liftmart.this_run('liftmart_activity') }}),

arms as (
    select
        takings.customer_id,
        sort_array(collect_list(if(
            takings.is_eligible and takings.in_window,
            (actions.action_number, takings.acted_on, takings.n_that_day),
            null
        ))) as acts,
        sort_array(collect_list(if(takings.is_eligible, null, actions.action_number))) as ineligible
    from takings
    inner join actions on takings.action = actions.action
    group by takings.customer_id
)

select
    population.period,
    population.customer_id,
    population.window_orders,
    population.window_lines,
    population.window_orders > 0 and in_main.window_orders > 0 as is_active,
    coalesce(arms.acts.action_number, array()) as taken,
    coalesce(arms.acts.acted_on, array()) as acted_on,
    coalesce(arms.acts.n_that_day, array()) as own_lines,
    coalesce(activity.sales, array()) as sales,
    coalesce(arms.ineligible, array()) as ineligible
from population
inner join population as in_main
    on population.customer_id = in_main.customer_id and in_main.period = 'main'
left join arms on population.customer_id = arms.customer_id
left join activity on population.customer_id = activity.customer_id
where population.left_out is null and in_main.left_out is null

-- One row for each action: "*" expanded, and the comparison settled.
with run as ({{ liftmart.this_run('liftmart_plan') }}),

takings as ({{ liftmart.this_run('liftmart_takings') }}),

population as ({{ liftmart.this_run('liftmart_population') }}),

wanted as (select inline(actions) from run),

everyone as (
    select
        count(*) as n_customers,
        count_if(window_orders > 0) as n_active
    from population
    where period = 'main'
),

counted as (
    select
        position,
        action,
        count_if(is_eligible and in_window) as n_takers,
        count_if(is_eligible and in_window and at_the_till) as n_at_the_till,
        count_if(not is_eligible) as n_ineligible,
        count_if(not is_eligible or in_window) as n_not_controls,
        count_if((not is_eligible or in_window) and is_active) as n_active_not_controls,
        count_if(is_eligible and not in_window and after_window) as n_later,
        count_if(is_eligible and not in_window and after_window and is_active) as n_active_later
    from takings
    group by position, action
),

settled as (
    select
        counted.* except (position, action),
        wanted.position,
        wanted.occurrence,
        coalesce(
            counted.action,
            concat(if(wanted.purchase_column is null, '', 'first_purchase_in:'), wanted.value)
        ) as action,
        -- Whoever acts at the till was, for a start, still shopping.
        coalesce(
            wanted.comparison,
            if(
                wanted.purchase_column is not null
                or try_divide(counted.n_at_the_till, counted.n_takers) >= 0.9,
                'active',
                'all'
            )
        ) as comparison
    from wanted
    left join counted on wanted.position = counted.position
    where wanted.value != '*' or counted.n_takers >= wanted.min_customers
)

select
    cast(row_number() over (order by settled.position, settled.action) - 1 as int) as action_number,
    settled.action,
    settled.occurrence,
    settled.comparison,
    coalesce(settled.n_takers, 0) as n_takers,
    coalesce(settled.n_ineligible, 0) as n_earlier_takers_left_out,
    try_divide(settled.n_at_the_till, settled.n_takers) as share_buying_that_day,
    if(
        settled.comparison = 'active',
        try_divide(settled.n_active_later, everyone.n_active - settled.n_active_not_controls),
        try_divide(settled.n_later, everyone.n_customers - settled.n_not_controls)
    ) as share_of_controls_taking_later
from settled
cross join everyone

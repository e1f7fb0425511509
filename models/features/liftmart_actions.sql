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
    where period = 'main' and left_out is null
),

counted as (
    select
        position,
        action,
        {% for name, condition in {
            'n_takers': 'is_eligible and in_window',
            'n_at_the_till': 'is_eligible and in_window and at_the_till',
            'n_ineligible': 'not is_eligible',
            'n_not_controls': '(not is_eligible or in_window)',
            'n_active_not_controls': '(not is_eligible or in_window) and is_active',
            'n_later': 'is_eligible and not in_window and after_window',
            'n_active_later': 'is_eligible and not in_window and after_window and is_active'
        }.items() %}
            count_if(left_out is null and {{ condition }}) as {{ name }},
        {% endfor %}
        count_if(left_out = 'new' and in_window) as n_new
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
        wanted.purchase_column is not null as is_purchase,
        wanted.comparison is null as is_default,
        -- The spec alone decides this, so that it is the same on every date.
        coalesce(wanted.comparison, if(wanted.purchase_column is null, 'all', 'active'))
            as comparison
    from wanted
    left join counted on wanted.position = counted.position
    where wanted.value != '*' or counted.n_takers >= wanted.min_customers
)

select
    cast(row_number() over (order by settled.position, settled.action) - 1 as int) as action_number,
    settled.action,
    settled.occurrence,
    settled.comparison,
    settled.is_purchase,
    settled.is_default,
    coalesce(settled.n_takers, 0) as n_takers,
    coalesce(settled.n_ineligible, 0) as n_earlier_takers_left_out,
    coalesce(settled.n_new, 0) as n_new_takers_left_out,
    try_divide(settled.n_at_the_till, settled.n_takers) as share_buying_that_day,
    if(
        settled.comparison = 'active',
        try_divide(settled.n_active_later, everyone.n_active - settled.n_active_not_controls),
        try_divide(settled.n_later, everyone.n_customers - settled.n_not_controls)
    ) as share_of_controls_taking_later
from settled
cross join everyone

-- One row for each action: "*" expanded, the comparison settled, and newcomers set apart.
-- A newcomer is a customer whose first appearance is the action.
{% set enough = 30 %}

with run as ({{ liftmart.this_run('liftmart_plan') }}),

takings as ({{ liftmart.this_run('liftmart_takings') }}),

windows as ({{ liftmart.this_run('liftmart_windows') }} and period = 'main'),

listed as (select inline(actions) from run),

wanted as (
    select distinct
        position,
        purchase_column,
        name,
        prefix,
        occurrence,
        comparison,
        counts_from_action,
        min_customers,
        collect_set(value) over (partition by position) as wanted_values
    from listed
),

by_window as (
    select
        position,
        action,
        window_number,
        count(*) as n_takings,
        count_if(not is_new) as n_known,
        count_if(not is_new and at_the_till) as n_known_at_the_till,
        count_if(not is_new and bought_first) as n_bought_first,
        count_if(is_new) as n_new,
        count_if(is_new and is_first_day) as n_newcomers,
        count_if(is_new and is_first_day and at_the_till) as n_newcomers_at_the_till,
        count_if(occurred_on < (select min(windows.as_of) from windows)) as n_earlier,
        min(occurred_on) as first_on,
        max(occurred_on) as last_on
    from takings
    group by position, action, window_number
),

counted as (
    select
        position as counted_position,
        action as counted_action,
        {% for kind in ('known', 'newcomers') %}
            sum(n_{{ kind }}) as n_{{ kind }},
            sum(n_{{ kind }}_at_the_till) as n_{{ kind }}_at_the_till,
            map_from_entries(sort_array(collect_list(
                if(n_{{ kind }} > 0, (window_number, n_{{ kind }}), null)
            ))) as {{ kind }}_by_window,
        {% endfor %}
        sum(n_bought_first) as n_bought_first,
        sum(n_new) as n_new,
        sum(n_earlier) as n_earlier,
        sum(if(window_number is null, n_takings - n_earlier, 0)) as n_outside,
        min(first_on) as first_on,
        max(last_on) as last_on
    from by_window
    group by position, action
),

judged as (
    select
        wanted.*,
        counted.*,
        coalesce(counted.counted_action, wanted.name) as taken_as,
        coalesce(counted.n_known, 0) < {{ enough }} as lacks_known,
        wanted.purchase_column is null
        and coalesce(counted.n_newcomers, 0) >= {{ enough }}
        and (lacks_known or (run.pools and not wanted.counts_from_action)) as has_newcomers
    from wanted
    cross join run
    left join counted on wanted.position = counted.counted_position
    where wanted.name is not null or counted.counted_action is not null
),

kinds as (
    select
        *,
        explode(array_compact(array(
            if(has_newcomers and lacks_known, null, false), if(has_newcomers, true, null)
        ))) as of_newcomers
    from judged
),

settled as (
    select
        *,
        if(of_newcomers and not lacks_known, concat(taken_as, ' (new customers)'), taken_as)
            as action,
        coalesce(if(of_newcomers, n_newcomers, n_known), 0) as n_takers
    from kinds
)

select
    int(row_number() over (order by position, action) - 1) as action_number,
    action,
    taken_as,
    occurrence,
    -- The spec alone decides this, so that it is the same on every date.
    coalesce(comparison, if(purchase_column is null, 'all', 'active')) as comparison,
    purchase_column is not null as is_purchase,
    comparison is null as is_default,
    purchase_column <=> '' as is_made_up,
    counts_from_action,
    of_newcomers,
    purchase_column,
    if(name is null, array(substring(taken_as, length(prefix) + 1)), sort_array(wanted_values))
        as own_values,
    n_takers,
    if(of_newcomers, newcomers_by_window, known_by_window) as takers_by_window,
    if(occurrence = 'first', coalesce(n_earlier, 0), 0) as n_earlier_takers_left_out,
    coalesce(n_new - if(has_newcomers, n_newcomers, 0), 0) as n_new_takers_left_out,
    coalesce(n_outside, 0) as n_takers_outside_windows,
    try_divide(if(of_newcomers, n_newcomers_at_the_till, n_known_at_the_till), n_takers)
        as share_buying_that_day,
    try_divide(if(of_newcomers, 0, n_bought_first), n_takers) as share_buying_first,
    first_on,
    last_on,
    -- Runs from before 0.5.0 have it here, and later ones among their findings.
    double(null) as share_of_controls_taking_later
from settled
where name is not null or n_takers >= min_customers

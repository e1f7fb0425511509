-- One row for each customer who shopped in the action window or the lead days before it, with their
-- lines and spend on each day. An event's own lines, such as a joining fee, are not shopping.
with windows as ({{ liftmart.this_run('liftmart_windows') }} and period = 'main'),

takings as ({{ liftmart.this_run('liftmart_takings') }} and is_event),

actions as ({{ liftmart.this_run('liftmart_actions') }}),

population as ({{ liftmart.this_run('liftmart_population') }} and period = 'main'),

-- A line's marks are the ways in which a fee could be told from other lines.
lines as (
    select /*+ broadcast(windows) */
        logged.customer_id,
        logged.amount,
        datediff(logged.occurred_on, windows.as_of) as days_in,
        array_compact(array(
            'any',
            concat('product ', logged.product_id),
            concat('category ', logged.category),
            concat('amount ', logged.amount),
            concat('both ', logged.amount, ' ', logged.category)
        )) as marks
    from {{ ref('liftmart_stg_transactions') }} as logged
    inner join windows
        on
            date_sub(windows.as_of, {{ liftmart.project().lead_days }}) <= logged.occurred_on
            and logged.occurred_on < windows.outcome_start
    where logged.is_usable and logged.amount > 0
),

-- Some thousands of each kind of customer are enough to tell.
some_takers as (
    select /*+ broadcast(actions) */
        takings.action,
        takings.customer_id,
        takings.acted_on,
        actions.n_takers / ceil(actions.n_takers / 2000) as n_drawn
    from takings
    inner join actions on takings.action = actions.action and actions.n_takers > 0
    where
        takings.in_window
        and takings.left_out is null
        and pmod(xxhash64(takings.customer_id), ceil(greatest(actions.n_takers, 1) / 2000)) = 0
),

on_acting as (
    select /*+ broadcast(some_takers) */
        some_takers.action,
        some_takers.n_drawn,
        explode(lines.marks) as mark
    from lines
    inner join some_takers on lines.customer_id = some_takers.customer_id
    where abs(lines.days_in - some_takers.acted_on) <= 3
),

common_marks as (
    select
        action,
        mark,
        count(*) as n_on_acting
    from on_acting
    group by action, mark, n_drawn
    having count(*) >= greatest(5, 0.02 * n_drawn)
),

some_buyers as (
    select customer_id
    from population
    where
        left_out is null
        and window_orders > 0
        and pmod(
            xxhash64(customer_id),
            (select 1 + count_if(buyers.window_orders > 0) div 20000 from population as buyers)
        ) = 0
),

their_marks as (
    select /*+ broadcast(some_buyers) */
        lines.customer_id,
        explode(lines.marks) as mark
    from lines
    inner join some_buyers on lines.customer_id = some_buyers.customer_id
),

among_others as (
    select
        common_marks.action,
        common_marks.mark,
        count(*) as n_among_others
    from their_marks
    inner join common_marks on their_marks.mark = common_marks.mark
    left anti join takings
        on common_marks.action = takings.action and their_marks.customer_id = takings.customer_id
    group by common_marks.action, common_marks.mark
),

compared as (
    select
        mark,
        coalesce(among_others.n_among_others, 0) as n_found,
        common_marks.n_on_acting * max(
            if(mark = 'any', among_others.n_among_others / common_marks.n_on_acting, null)
        ) over (partition by action) as n_expected
    from common_marks
    left join among_others using (action, mark)
),

-- Takers have these as they act, and those who never act hardly ever do.
own as (
    select collect_set(mark) as marks
    from compared
    where n_expected >= 10 and n_found <= 0.05 * n_expected
),

days as (
    select
        lines.customer_id,
        lines.days_in,
        count(*) as n_lines,
        round(sum(lines.amount), 6) as spend
    from lines
    cross join own
    where not arrays_overlap(lines.marks, own.marks)
    group by lines.customer_id, lines.days_in
)

select
    customer_id,
    sort_array(collect_list((days_in, n_lines, spend))) as sales
from days
group by customer_id

-- One row: the marks of lines that come with an event, such as a joining fee, and are not shopping.
-- A one-off is not repeated in the weeks after, as a product for members would be.
with span as ({{ liftmart.whole_span() }}),

takings as ({{ liftmart.this_run('liftmart_takings') }} and is_event),

actions as (
    {{ liftmart.this_run('liftmart_actions') }} and not is_purchase and not counts_from_action
),

buyers as (
    select * from ({{ liftmart.this_run('liftmart_population') }})
    where period = 'main' and left_out is distinct from 'shared' and size(orders) > 0
),

lines as (
    select /*+ broadcast(span) */
        logged.*,
        logged.occurred_on < span.action_end as is_in_window
    from {{ ref('liftmart_stg_transactions') }} as logged
    inner join span
        on
            date_sub(span.as_of, {{ liftmart.project().lead_days }}) <= logged.occurred_on
            and logged.occurred_on < date_add(span.action_end, 24)
    where logged.is_usable and logged.amount > 0
),

sizes as (
    select
        taken_as as action,
        sum(n_takers) + max(n_new_takers_left_out) as n_takers
    from actions
    group by taken_as
),

-- Some thousands of each kind of customer are enough to tell.
some_takers as (
    select /*+ broadcast(sizes) */
        takings.action,
        takings.customer_id,
        takings.occurred_on,
        sizes.n_takers / ceil(sizes.n_takers / 2000) as n_drawn
    from takings
    inner join sizes on takings.action = sizes.action and sizes.n_takers > 0
    where
        takings.window_number is not null
        and pmod(xxhash64(takings.customer_id), ceil(greatest(sizes.n_takers, 1) / 2000)) = 0
),

on_acting as (
    select /*+ broadcast(some_takers) */
        some_takers.action,
        some_takers.n_drawn,
        datediff(lines.occurred_on, some_takers.occurred_on) <= 3 as is_near,
        explode({{ liftmart.marks('lines') }}) as mark
    from lines
    inner join some_takers on lines.customer_id = some_takers.customer_id
    where datediff(lines.occurred_on, some_takers.occurred_on) between -3 and 24
),

common_marks as (
    select
        action,
        mark,
        count_if(is_near) as n_on_acting,
        count_if(not is_near) < count_if(is_near) as is_one_off
    from on_acting
    where mark is not null
    group by action, mark, n_drawn
    having count_if(is_near) >= greatest(5, 0.02 * n_drawn)
),

some_buyers as (
    select customer_id
    from buyers
    where
        pmod(xxhash64(customer_id), (
            select 1 + greatest(count(*) div 20000, sum(everyone.n_lines) div 400000)
            from buyers as everyone
        )) = 0
),

their_marks as (
    select /*+ broadcast(some_buyers) */
        lines.customer_id,
        explode({{ liftmart.marks('lines') }}) as mark
    from lines
    inner join some_buyers on lines.customer_id = some_buyers.customer_id
    where lines.is_in_window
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
        common_marks.is_one_off,
        coalesce(among_others.n_among_others, 0) as n_found,
        common_marks.n_on_acting * max(
            if(mark = 0, among_others.n_among_others / common_marks.n_on_acting, null)
        ) over (partition by action) as n_expected
    from common_marks
    left join among_others using (action, mark)
)

-- Takers have these as they act, and those who never act hardly ever do.
select
    sort_array(collect_set(mark)) as marks,
    sort_array(collect_set(if(is_one_off, mark, null))) as one_offs
from compared
where n_expected >= 10 and n_found <= 0.05 * n_expected

-- One row for each customer who shopped in the action windows or the lead days before them, with
-- their lines and spend on each day. An event's own lines, such as a joining fee, are not shopping.
with span as ({{ liftmart.whole_span() }}),

own as ({{ liftmart.this_run('liftmart_own_lines') }}),

days as (
    select /*+ broadcast(span, own) */
        logged.customer_id,
        logged.occurred_on,
        count(*) as n_lines,
        round(sum(logged.amount), 6) as spend
    from {{ ref('liftmart_stg_transactions') }} as logged
    inner join span
        on
            date_sub(span.as_of, {{ liftmart.project().lead_days }}) <= logged.occurred_on
            and logged.occurred_on < span.action_end
    cross join own
    where
        logged.is_usable
        and logged.amount > 0
        and not {{ liftmart.has_mark('logged', 'own.marks') }}
    group by logged.customer_id, logged.occurred_on
)

select
    customer_id,
    sort_array(collect_list((occurred_on, n_lines, spend))) as days
from days
group by customer_id

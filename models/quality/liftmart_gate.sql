-- One row: whether the run may be fitted and published, and what to tell the reader.
with results as ({{ liftmart.this_run('liftmart_check_results') }}),

summary as (
    select
        sort_array(collect_list(
            if(
                status = 'fail' and is_blocking,
                concat(check_name, ' on ', subject, ': ', message),
                null
            )
        )) as blocks,
        sort_array(collect_list(
            if(
                status in ('warn', 'fail') and check_name in ('rows_left_out', 'shared_ids'),
                concat(subject, ': ', message),
                null
            )
        )) as left_out,
        sort_array(collect_set(if(status in ('warn', 'fail'), check_name, null))) as warnings
    from results
)

select
    size(blocks) > 0 as is_blocked,
    case
        when size(blocks) > 0 then array_join(slice(blocks, 1, 10), ' ')
        when size(warnings) > 0
            then concat_ws(
                ' ',
                concat(array_join(warnings, ', '), '.'),
                nullif(array_join(slice(left_out, 1, 10), ' '), ''),
                'See quality_checks.'
            )
    end as reason
from summary

-- One row for each measure of the table that is fitted: its keys, its scores, and how its
-- features have moved since the analysis was last published.
with run as ({{ liftmart.this_run('liftmart_plan') }}),

layouts as ({{ liftmart.this_run('liftmart_layouts') }} and period = 'main'),

snapshot as ({{ liftmart.this_run('liftmart_snapshots') }}),

scores as (
    select * from snapshot
    where lower(feature) rlike '(^|[_ :])(score|probability)$'
),

commonest as ({{ liftmart.commonest_values('scores') }}),

-- Planning this takes longer than all the rest, so a build of first runs leaves it out.
{% if liftmart.project().compares_runs %}
    reference as (
        select earlier.*
        from {{ ref('liftmart_snapshots') }} as earlier
        inner join run on earlier.run_id = run.reference_run_id
    ),

    drift as ({{ liftmart.drift('reference', 'snapshot') }}),

    shifts as (
        select
            feature,
            stack(
                5,
                'percentile_shift', percentile_shift,
                'bucket_edge_shift', bucket_edge_shift,
                'null_rate_shift', null_rate_shift,
                'fill_value_change', cast(fill_value_change as double),
                'psi', psi
            ) as (check_name, observed)
        from drift
    ),
{% endif %}

key_columns as (
    select
        n_source_rows,
        explode(map_entries(missing_values)) as entry
    from layouts
)

select
    'duplicate_ids' as check_name,
    layouts.id_column as subject,
    cast(layouts.duplicate_ids as double) as observed,
    format_string(
        'Duplicate ids: %,d rows repeat the %s of another. There must be one row for each unit.',
        layouts.duplicate_ids, layouts.id_column
    ) || if(
        layouts.duplicate_ids > 0 and run.kind = 'table',
        ' If there is one for each period too, use "design": "difference_in_differences".'
        || ' See "Which design?" in docs/designs.md.',
        ''
    ) as message
from layouts
cross join run
where run.kind != 'event' and layouts.id_column is not null
union all
select
    'null_keys' as check_name,
    entry.key as subject,
    try_divide(entry.value, n_source_rows) as observed,
    format_string('%,d of %,d rows have none.', entry.value, n_source_rows) as message
from key_columns
union all
select
    'rows_left_out' as check_name,
    entry.key as subject,
    cast(entry.value as double) as observed,
    format_string('%,d rows with no %s are left out.', entry.value, entry.key) as message
from key_columns
union all
select
    'score_range' as check_name,
    feature as subject,
    count_if(value not between 0 and 1) / count(*) as observed,
    concat('Sampled values run from ', min(value), ' to ', max(value), '.') as message
from scores
group by feature
union all
select
    'dominant_score' as check_name,
    feature as subject,
    share as observed,
    concat('The commonest value is ', value, '.') as message
from commonest
{% if liftmart.project().compares_runs %}
    union all
    select
        shifts.check_name,
        shifts.feature as subject,
        shifts.observed,
        concat('Compared with run ', run.reference_run_id, '.') as message
    from shifts
    cross join run
{% endif %}

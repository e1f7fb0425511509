-- One row for each run that had one before it, and each action and outcome in either.
with runs as (
    select
        *,
        lag(run_id) over slot as previous_run_id,
        spec != lag(spec) over slot as spec_changed,
        input_fingerprint != lag(input_fingerprint) over slot as data_changed,
        code_version != lag(code_version) over slot as code_changed
    from {{ ref('liftmart_published') }}
    where not is_withdrawn
    -- Where the spec lists no date, its as_of moves with the data.
    window slot as (
        partition by analysis_name, if(get_json_object(spec, '$.as_of[0]') is null, null, as_of)
        order by published_at
    )
),

sides as (
    select
        runs.*,
        att.action,
        att.outcome,
        att.run_id = runs.run_id as is_new,
        struct(att.estimate, att.std_error, att.status, att.n_treated) as result
    from runs
    inner join {{ ref('liftmart_att_history') }} as att
        on att.run_id in (runs.run_id, runs.previous_run_id)
    where runs.previous_run_id is not null
),

paired as (
    select
        *,
        is_new = max(is_new) over pair as stands_for_pair,
        max(if(is_new, result, null)) over pair as newer,
        max(if(is_new, null, result)) over pair as older
    from sides
    window pair as (partition by run_id, action, outcome)
),

changes as (
    select
        *,
        newer.estimate,
        newer.status,
        newer.n_treated,
        older.estimate as previous_estimate,
        older.status as previous_status,
        older.n_treated as previous_n_treated,
        newer.estimate - older.estimate as change,
        (newer.estimate - older.estimate) / newer.std_error as change_in_std_errors
    from paired
    where stands_for_pair
)

select {{ liftmart.contract_columns() }}
from changes

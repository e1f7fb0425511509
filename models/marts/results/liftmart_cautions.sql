-- Why a headline is not ok: one row for each reason, the most serious first.
with headlines as (
    select
        run_id,
        action,
        outcome,
        from_json(
            finding,
            'method string, is_headline boolean, status string, status_reason string,
            cautions array<struct<
                code string, message string, remedy string, feature string, could_move_by double
            >>'
        ) as found
    from {{ ref('liftmart_effects') }}
    where kind = 'estimates'
),

listed as (
    select
        *,
        found.status,
        found.status_reason,
        posexplode_outer(found.cautions) as (place, caution)
    from headlines
    where {{ liftmart.is_headline('found') }} and found.status != 'ok'
),

-- A run from before 0.4.0 has its reasons as one text.
reasons as (
    select
        listed.*,
        listed.caution.remedy,
        listed.caution.feature,
        listed.caution.could_move_by,
        coalesce(listed.place, 0) + 1 as position,
        coalesce(listed.caution.code, 'unclassified') as code,
        coalesce(listed.caution.message, listed.status_reason) as message
    from listed
)

select {{ liftmart.contract_columns() }}
from reasons
inner join {{ ref('liftmart_published') }} using (run_id)
where is_current

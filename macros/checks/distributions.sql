{#- `values`, `reference` and `current` are relations of (feature, value). -#}

{% macro as_values(model, column_name) -%}
    (select 'column' as feature, cast({{ column_name }} as double) as value from {{ model }})
{%- endmacro %}


{#- Each feature's commonest value, and its share of the rows. -#}
{% macro commonest_values(values) -%}
    select feature, min_by(value, struct(-n, value)) as value, max(n) / sum(n) as share
    from (select feature, value, count(*) as n from {{ values }} where value is not null group by feature, value)
    group by feature
{%- endmacro %}


{#-
    One row for each feature in both snapshots.
    A shift is relative to the reference's value, or to a tenth of its spread if that is larger.
    A fill value is one that at least 20% of rows hold. PSI uses the reference's deciles as bins,
    with one more for nulls, and floors an empty bin's share at 1e-6.
-#}
{% macro drift(reference, current) -%}
    with both_sides as (
        select 0 as side, feature, value from {{ reference }}
        union all
        select 1 as side, feature, value from {{ current }}
    ),

    summaries as (
        select
            side,
            feature,
            count(*) as n_rows,
            count_if(value is null) / count(*) as null_rate,
            percentile(value, array(0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)) as deciles
        from both_sides
        group by side, feature
    ),

    pairs as (
        select
            old.feature,
            old.n_rows as n_old,
            new.n_rows as n_new,
            old.deciles,
            abs(new.null_rate - old.null_rate) as null_rate_shift,
            zip_with(
                old.deciles,
                new.deciles,
                (a, b) -> abs(b - a) / greatest(abs(a), (old.deciles[8] - old.deciles[0]) / 10, 1e-9)
            ) as shifts
        from summaries as old
        inner join summaries as new on old.feature = new.feature and old.side = 0 and new.side = 1
    ),

    bins as (
        select
            pairs.feature,
            greatest(count_if(side = 0) / n_old, 1e-6) as old_share,
            greatest(count_if(side = 1) / n_new, 1e-6) as new_share
        from both_sides
        inner join pairs on both_sides.feature = pairs.feature
        group by
            pairs.feature, n_old, n_new,
            if(value is null, -1, size(filter(array_distinct(deciles), edge -> edge < value)))
    ),

    stability as (
        select feature, sum((new_share - old_share) * ln(new_share / old_share)) as psi from bins group by feature
    )

    select
        pairs.feature,
        greatest(shifts[0], shifts[4], shifts[8]) as percentile_shift,
        array_max(shifts) as bucket_edge_shift,
        null_rate_shift,
        -- Only a value that has all but vanished was replaced; one that merely came second was not.
        cast(old_fill.share >= 0.2 and new_fill.share >= 0.2 and coalesce(still_held.n, 0) < 0.02 * n_new as int)
            as fill_value_change,
        stability.psi
    from pairs
    inner join stability on pairs.feature = stability.feature
    left join ({{ liftmart.commonest_values(reference) }}) as old_fill on pairs.feature = old_fill.feature
    left join ({{ liftmart.commonest_values(current) }}) as new_fill on pairs.feature = new_fill.feature
    left join (select feature, value, count(*) as n from {{ current }} group by feature, value) as still_held
        on old_fill.feature = still_held.feature and old_fill.value = still_held.value
{%- endmacro %}


{% macro drift_above(model, column_name, reference, measure, threshold) -%}
    select *
    from ({{ liftmart.drift(liftmart.as_values(reference, column_name), liftmart.as_values(model, column_name)) }})
    where {{ measure }} > {{ threshold }}
{%- endmacro %}

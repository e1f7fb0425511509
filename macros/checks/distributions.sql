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
    with one for nulls and one for each value that fills a whole decile, and floors an empty bin's share at 1e-6.
-#}
{% macro drift(reference, current) -%}
    with both_sides as (
        select 0 as side, feature, value from {{ reference }}
        union all
        select 1 as side, feature, value from {{ current }}
    ),

    counts as (
        select feature, value, count_if(side = 0) as n_old, count_if(side = 1) as n_new
        from both_sides
        group by feature, value
    ),

    summaries as (
        select
            feature,
            {%- for side in ('old', 'new') %}
            sum(n_{{ side }}) as {{ side }}_rows,
            try_divide(sum(if(value is null, n_{{ side }}, 0)), sum(n_{{ side }})) as {{ side }}_null_rate,
            percentile(value, array(0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9), n_{{ side }}) as {{ side }}_deciles,
            try_divide(max(if(value is null, 0, n_{{ side }})), sum(if(value is null, 0, n_{{ side }}))) as {{ side }}_fill_share,
            {%- endfor %}
            min_by(n_new, if(value is null, null, struct(-n_old, value))) as still_held
        from counts
        group by feature
        having old_rows > 0 and new_rows > 0
    ),

    bins as (
        select
            summaries.*,
            greatest(sum(n_old) / old_rows, 1e-6) as old_share,
            greatest(sum(n_new) / new_rows, 1e-6) as new_share,
            if(
                value is null,
                -1,
                size(filter(old_deciles, (edge, i) -> edge < value or (edge = value and edge = get(old_deciles, i + 1))))
            ) as bin
        from counts
        inner join summaries on counts.feature = summaries.feature
        group by
            summaries.feature, still_held, bin, old_rows, new_rows, old_null_rate, new_null_rate,
            old_deciles, new_deciles, old_fill_share, new_fill_share
    ),

    compared as (
        select
            feature,
            any_value(zip_with(
                old_deciles,
                new_deciles,
                (a, b) -> abs(b - a) / greatest(abs(a), (old_deciles[8] - old_deciles[0]) / 10, 1e-9)
            )) as shifts,
            max(abs(new_null_rate - old_null_rate)) as null_rate_shift,
            -- Only a value that has all but vanished was replaced; one that merely came second was not.
            max(int(old_fill_share >= 0.2 and new_fill_share >= 0.2 and still_held < 0.02 * new_rows))
                as fill_value_change,
            sum((new_share - old_share) * ln(new_share / old_share)) as psi
        from bins
        group by feature
    )

    select
        feature,
        null_rate_shift,
        fill_value_change,
        psi,
        greatest(shifts[0], shifts[4], shifts[8]) as percentile_shift,
        array_max(shifts) as bucket_edge_shift
    from compared
{%- endmacro %}


{% macro drift_above(model, column_name, reference, measure, threshold) -%}
    select *
    from ({{ liftmart.drift(liftmart.as_values(reference, column_name), liftmart.as_values(model, column_name)) }})
    where {{ measure }} > {{ threshold }}
{%- endmacro %}

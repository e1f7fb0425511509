{#-
    Each check is a query that measures something. The run's checks and the generic tests put
    thresholds on the same queries. `days` is a relation of (occurred_on, n_rows).
-#}

{% macro rows_by_day(model, column_name) -%}
    (select to_date({{ column_name }}) as occurred_on, count(*) as n_rows from {{ model }} group by 1)
{%- endmacro %}


{#- Every day from first_day to last_day, which are SQL expressions, with 0 for a day without rows. -#}
{% macro calendar(days, first_day, last_day) -%}
    select every_day.occurred_on, coalesce(seen.n_rows, 0) as n_rows
    from (
        select explode(if(first_day <= last_day, sequence(first_day, last_day), null)) as occurred_on
        from (select {{ first_day }} as first_day, {{ last_day }} as last_day)
    ) as every_day
    left join {{ days }} as seen on every_day.occurred_on = seen.occurred_on
{%- endmacro %}


{% macro with_calendar(model, column_name) -%}
    with days as {{ liftmart.rows_by_day(model, column_name) }},
    calendar as ({{ liftmart.calendar('days', '(select min(occurred_on) from days)', '(select max(occurred_on) from days)') }})
{%- endmacro %}


{#- How far each day of a calendar is from the mean of the 7 days before it. -#}
{% macro volume_changes(calendar) -%}
    select occurred_on, n_rows, abs(n_rows / usual - 1) as change
    from (
        select
            *,
            avg(n_rows) over (order by occurred_on rows between 7 preceding and 1 preceding) as usual,
            row_number() over (order by occurred_on) as day_number
        from {{ calendar }}
    )
    where day_number > 7 and usual > 0
{%- endmacro %}


{#- Each stretch of a calendar's days without rows. -#}
{% macro gaps(calendar) -%}
    select min(occurred_on) as first_day, max(occurred_on) as last_day, count(*) as n_days
    from (
        select *, count_if(n_rows > 0) over (order by occurred_on) as stretch
        from {{ calendar }}
    )
    where n_rows = 0
    group by stretch
{%- endmacro %}


{#- Hours since the start of the first day that is owed: the day after the latest one with data has ended. -#}
{% macro hours_awaited(last_day, now) -%}
    greatest(0, (unix_seconds({{ now }}) - unix_seconds(cast(date_add({{ last_day }}, 2) as timestamp))) / 3600)
{%- endmacro %}


{% macro minutes_behind(last_at, now) -%}
    (unix_seconds({{ now }}) - unix_seconds({{ last_at }})) / 60
{%- endmacro %}

{#- One row: the run's real windows as if they were one. -#}
{% macro whole_span() -%}
    select
        min(as_of) as as_of,
        max(as_of) as last_as_of,
        min(lookback_start) as lookback_start,
        max(action_end) as action_end,
        max(outcome_end) as outcome_end,
        min(data_start) as data_start,
        max(data_complete_through) as data_complete_through
    from ({{ liftmart.this_run('liftmart_windows') }} and period = 'main')
    having count(*) > 0
{%- endmacro %}


{#- One row for each real window and day on which an action in it can happen. -#}
{% macro window_days() -%}
    select
        window_number,
        as_of,
        schedule,
        actions,
        explode(sequence(as_of, date_sub(action_end, 1))) as occurred_on
    from ({{ liftmart.this_run('liftmart_windows') }} and period = 'main')
{%- endmacro %}


{#- One row for each period, window and customer in the cohort, with the window's dates. -#}
{% macro cohort_windows() -%}
    select /*+ broadcast(windows) */
        cohort.customer_id,
        cohort.first_day,
        windows.*
    from ({{ liftmart.this_run('liftmart_cohort') }}) as cohort
    inner join ({{ liftmart.this_run('liftmart_windows') }}) as windows
        on cohort.period = windows.period and cohort.window_number = windows.window_number
{%- endmacro %}

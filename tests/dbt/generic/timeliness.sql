{% test yesterday_loaded(model, column_name, by_hour=10, now='current_timestamp()') %}
    select to_date(max({{ column_name }})) as last_day
    from {{ model }}
    having last_day is null or {{ liftmart.hours_awaited('last_day', now) }} > {{ by_hour }}
{% endtest %}


{% test stream_lag(model, column_name, minutes=30, now='current_timestamp()') %}
    select cast(max({{ column_name }}) as timestamp) as last_at
    from {{ model }}
    having last_at is null or {{ liftmart.minutes_behind('last_at', now) }} > {{ minutes }}
{% endtest %}


{% test recent_partitions(model, column_name, days=7, now='current_timestamp()') %}
    select *
    from ({{ liftmart.calendar(
        liftmart.rows_by_day(model, column_name),
        'date_sub(to_date(' ~ now ~ '), ' ~ days ~ ')',
        'date_sub(to_date(' ~ now ~ '), 1)'
    ) }})
    where n_rows = 0
{% endtest %}


{% test transaction_gap(model, column_name, at_most_days=14) %}
    {{ liftmart.with_calendar(model, column_name) }}
    select * from ({{ liftmart.gaps('calendar') }}) where n_days > {{ at_most_days }}
{% endtest %}

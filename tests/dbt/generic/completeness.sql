{% test null_keys(model, column_name, at_most=0.01) %}
    select try_divide(count_if({{ column_name }} is null), count(*)) as share
    from {{ model }}
    having share > {{ at_most }}
{% endtest %}


{% test daily_volume(model, column_name, within=0.2) %}
    {{ liftmart.with_calendar(model, column_name) }}
    select * from ({{ liftmart.volume_changes('calendar') }}) where change > {{ within }}
{% endtest %}


{% test unique_key(model, columns) %}
    select {{ columns | join(', ') }}, count(*) as n_rows
    from {{ model }}
    group by {{ columns | join(', ') }}
    having count(*) > 1
{% endtest %}

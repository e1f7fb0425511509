{#- A number in a mart is finite and lies inside its interval. -#}
{% test sound_interval(model, column) %}
    select *
    from {{ model }}
    where
        {{ column }} is not null
        and (ci_low <= {{ column }} and {{ column }} <= ci_high and abs(ci_high - ci_low) < double('inf')) is not true
{% endtest %}

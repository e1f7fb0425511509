{% test score_range(model, column_name, low=0, high=1) %}
    select {{ column_name }} from {{ model }} where {{ column_name }} not between {{ low }} and {{ high }}
{% endtest %}


{% test negative_amounts(model, column_name, allowed_where='false') %}
    select {{ column_name }} from {{ model }} where {{ column_name }} < 0 and ({{ allowed_where }}) is not true
{% endtest %}


{% test dominant_score(model, column_name, at_most=0.9) %}
    select * from ({{ liftmart.commonest_values(liftmart.as_values(model, column_name)) }}) where share > {{ at_most }}
{% endtest %}


{% test failed_casts(model, column_name, to) %}
    select {{ column_name }}
    from {{ model }}
    where {{ column_name }} is not null and try_cast({{ column_name }} as {{ to }}) is null
{% endtest %}

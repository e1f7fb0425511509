{#- Under another adapter liftmart's models are off, but dbt still parses them. -#}
{% macro project() %}
    {%- if target.type == 'sparkpy' -%}
        {{ return(adapter.liftmart()) }}
    {%- endif -%}
    {{ return({}) }}
{% endmacro %}


{% macro literal(text) %}
    {{ return(adapter.string_literal(text) if execute else "''") }}
{% endmacro %}

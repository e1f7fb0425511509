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


{#-
    Stands in for dbt's ref in this package's models only. Under --empty and --sample the marts
    would otherwise be rewritten as views of no rows.
-#}
{% macro ref() %}
    {{ return(builtins.ref(*varargs, **kwargs).replace(limit=none, event_time_filter=none)) }}
{% endmacro %}

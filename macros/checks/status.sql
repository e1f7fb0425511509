{#- From the columns observed, severity, warn_above and fail_above. -#}
{% macro check_status() -%}
    case
        when severity = 'off' or observed is null then 'skipped'
        when observed > fail_above then 'fail'
        when observed > warn_above then 'warn'
        else 'pass'
    end
{%- endmacro %}

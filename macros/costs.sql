{#- The rows of the user's cost seed, after one of nulls that gives the columns their types. -#}
{% macro cost_rows() -%}
    (string(null), string(null), string(null), double(null), double(null), double(null))
    {%- for row in (liftmart.project().action_costs() if execute else []) -%}
        , ({% for cell in row.values() -%}
            {{ 'null' if cell is none else liftmart.literal(cell) if cell is string else cell }}{{ ', ' if not loop.last }}
        {%- endfor %})
    {%- endfor %}
{%- endmacro %}

{#- The ways in which a fee could be told from a log's other lines. -#}
{% macro marks(line) -%}
    array_compact(array(
        'any',
        concat('product ', {{ line }}.product_id),
        concat('category ', {{ line }}.category),
        concat('amount ', {{ line }}.amount),
        concat('both ', {{ line }}.amount, ' ', {{ line }}.category)
    ))
{%- endmacro %}


{#- Whether a line has one of an event's own marks. Most logs have none, and skip the work. -#}
{% macro is_own(line, own) -%}
    if(size({{ own }}.marks) > 0, arrays_overlap({{ liftmart.marks(line) }}, {{ own }}.marks), false)
{%- endmacro %}

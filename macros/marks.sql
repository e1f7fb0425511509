{#- The ways in which a fee could be told from a log's other lines, as hashes. Every line has 0. -#}
{% macro marks(line) -%}
    array(
        0l,
        if({{ line }}.product_id is null, null, xxhash64(1, {{ line }}.product_id)),
        if({{ line }}.category is null, null, xxhash64(2, {{ line }}.category)),
        xxhash64(3, {{ line }}.amount),
        xxhash64(4, {{ line }}.amount, {{ line }}.category)
    )
{%- endmacro %}


{#- Whether a line has one of these marks. Most logs have none, and skip the work. -#}
{% macro has_mark(line, marks) -%}
    (size({{ marks }}) > 0 and arrays_overlap({{ liftmart.marks(line) }}, {{ marks }}) <=> true)
{%- endmacro %}

{#- Where a table that a spec or a var names is. The user's own model becomes a parent in the lineage. -#}
{% macro named_relation(name, otherwise=none) %}
    {%- set project = adapter.liftmart() -%}
    {%- if name in project.node_names -%}
        {{ return(ref(project.name, name).render()) }}
    {%- endif -%}
    {{ return(otherwise or project.relation(name, target.schema)) }}
{% endmacro %}


{% macro raw_relation(table) %}
    {%- set declared = source('liftmart', table) -%}
    {{ return(liftmart.named_relation(var('liftmart_' ~ table, table), adapter.liftmart().relation(declared.identifier, declared.schema))) }}
{% endmacro %}


{#-
    A table as {'from': ..., 'columns': ...}. One that is absent or lacks a required column reads
    as empty: the plan then fails the specs that need it, and no other analysis is held back.
-#}
{% macro readable(relation, required) %}
    {%- set columns = adapter.liftmart().columns(relation) if execute else {} -%}
    {%- if required | reject('in', columns) | list -%}
        {{ return({'from': '(select 1 where false)', 'columns': {}}) }}
    {%- endif -%}
    {{ return({'from': relation, 'columns': columns}) }}
{% endmacro %}


{#- A column as the given type: null if it is absent, blank, or fails the cast. -#}
{% macro typed(table, name, type) -%}
    {%- set column = adapter.quote(table.columns[name][0]) if name in table.columns else none -%}
    {%- if not column -%}
        cast(null as {{ type }})
    {%- elif type == 'string' and table.columns[name][1] in ('double', 'float') -%}
        {#- Ids that passed through pandas: 17850.0 must match 17850 in another table. -#}
        case
            when {{ column }} % 1 = 0 then cast(try_cast({{ column }} as decimal(38, 0)) as string)
            when not isnan({{ column }}) then cast({{ column }} as string)
        end
    {%- elif type == 'string' -%}
        nullif(trim(cast({{ column }} as string)), '')
    {%- elif type == 'double' -%}
        case when abs(try_cast({{ column }} as double)) < 1e38 then try_cast({{ column }} as double) end
    {%- elif table.columns[name][1] in ('timestamp', 'timestamp_ntz', 'date') -%}
        cast({{ column }} as timestamp)
    {%- else -%}
        {#- Spark would read the number 20170701 as seconds since 1970, and the text as a year. -#}
        case when cast({{ column }} as string) like '%-%-%' then try_cast(cast({{ column }} as string) as timestamp) end
    {%- endif -%}
{%- endmacro %}


{% macro failed_cast(table, name, type) -%}
    {%- if name in table.columns -%}
        ({{ adapter.quote(table.columns[name][0]) }} is not null and {{ liftmart.typed(table, name, type) }} is null)
    {%- else -%}
        false
    {%- endif -%}
{%- endmacro %}


{#- Some columns as map<string, string>, so that a spec can choose among them by name. -#}
{% macro text_map(table, names) -%}
    cast(map(
        {%- for name in names -%}
            {{ adapter.string_literal(name) }}, {{ liftmart.typed(table, name | lower, 'string') }}{{ ', ' if not loop.last }}
        {%- endfor -%}
    ) as map<string, string>)
{%- endmacro %}


{% macro attribute_names(customers) %}
    {%- set names = [] -%}
    {%- for key, column in customers.columns.items() if key not in ('customer_id', 'valid_from') -%}
        {%- do names.append(column[0]) -%}
    {%- endfor -%}
    {{ return(names) }}
{% endmacro %}


{#- The rows of liftmart_inputs, as (role, name, place). -#}
{% macro input_rows() -%}
    {%- set project = adapter.liftmart() -%}
    {%- set rows = [('specs', 'specs', project.spec_folder)] -%}
    {%- for folder in project.seed_folders -%}
        {%- do rows.append(('seeds', folder, folder)) -%}
    {%- endfor -%}
    {%- for table in ('transactions', 'events', 'customers') -%}
        {%- do rows.append(('raw', table, liftmart.raw_relation(table))) -%}
    {%- endfor -%}
    {%- for table in project.tables -%}
        {%- do rows.append(('table', table, liftmart.named_relation(table))) -%}
    {%- endfor -%}
    {%- for row in rows %}
        ({% for cell in row %}{{ adapter.string_literal(cell) }}{{ ', ' if not loop.last }}{% endfor %}){{ ',' if not loop.last }}
    {%- endfor %}
{%- endmacro %}


{% macro population_selects() -%}
    {%- for name in adapter.liftmart().populations %}
        {%- set table = liftmart.readable(liftmart.named_relation(name), ['customer_id']) %}
        union all
        select {{ adapter.string_literal(name) }}, {{ liftmart.typed(table, 'customer_id', 'string') }}
        from {{ table['from'] }}
    {%- endfor %}
{%- endmacro %}

{#- Where a table that a spec or a var names is. The user's own model becomes a parent in the lineage. -#}
{% macro named_relation(name, otherwise=none) %}
    {%- set project = liftmart.project() -%}
    {%- if name in project.node_names -%}
        {%- set relation = builtins.ref(project.name, name) -%}
        {%- if execute and relation.is_cte -%}
            {%- do exceptions.raise_compiler_error(
                "liftmart reads the model " ~ name ~ ", so it can't be ephemeral. Make it a view or a table."
            ) -%}
        {%- endif -%}
        {{ return(relation.render()) }}
    {%- endif -%}
    {{ return(otherwise or (project.relation(name, target.schema) if execute else name)) }}
{% endmacro %}


{% macro raw_relation(table) %}
    {%- set declared = source('liftmart', table) -%}
    {%- set place = liftmart.project().relation(declared.identifier, declared.schema) if execute else table -%}
    {%- if var('liftmart_source_schema', none) and not var('liftmart_' ~ table, none) -%}
        {#- A model that merely has the same name must not stand in for that schema's table. -#}
        {{ return(place) }}
    {%- endif -%}
    {{ return(liftmart.named_relation(var('liftmart_' ~ table, table), place)) }}
{% endmacro %}


{#-
    A table as {'from': ..., 'columns': ...}. One that is absent or lacks a required column reads
    as empty: the plan then fails the specs that need it, and no other analysis is held back.
-#}
{% macro readable(relation, required) %}
    {%- set columns = liftmart.project().columns(relation) if execute else {} -%}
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
    {%- elif type == 'string' and table.columns[name][1] in ('bigint', 'int') -%}
        cast({{ column }} as string)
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


{#- 17850.00, as a decimal or as text, must match 17850 too. -#}
{% macro customer_id(table) -%}
    {%- set text = liftmart.typed(table, 'customer_id', 'string') -%}
    {%- if table.columns.get('customer_id', (none, none))[1] in ('bigint', 'int') -%}
        {{ text }}
    {%- else -%}
        if(contains({{ text }}, '.0'), regexp_replace({{ text }}, '^([0-9]+)[.]0+$', '$1'), {{ text }})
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
        {%- for name in names if name | lower in table.columns -%}
            {{ liftmart.literal(name) }}, {{ liftmart.typed(table, name | lower, 'string') }}{{ ', ' if not loop.last }}
        {%- endfor -%}
    ) as map<string, string>)
{%- endmacro %}


{#- The array columns, as map<string, array<string>>. -#}
{% macro list_map(table) -%}
    cast(map(
        {%- for name, column in table.columns.items() if column[1].startswith('array<') -%}
            {{ liftmart.literal(name) }}, cast({{ adapter.quote(column[0]) }} as array<string>){{ ', ' if not loop.last }}
        {%- endfor -%}
    ) as map<string, array<string>>)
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
    {%- set project = liftmart.project() -%}
    {%- if execute -%}
        {%- do project.check_version() -%}
        {%- do project.record_schema(this.schema) -%}
    {%- endif -%}
    {%- set rows = [('specs', project.specs_digest, project.spec_folder)] -%}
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
        ({% for cell in row %}{{ liftmart.literal(cell) }}{{ ', ' if not loop.last }}{% endfor %}){{ ',' if not loop.last }}
    {%- endfor %}
{%- endmacro %}


{% macro population_selects() -%}
    {%- for name in liftmart.project().populations %}
        {%- set table = liftmart.readable(liftmart.named_relation(name), ['customer_id']) %}
        union all
        select {{ liftmart.literal(name) }}, {{ liftmart.customer_id(table) }}
        from {{ table['from'] }}
    {%- endfor %}
{%- endmacro %}


{% macro measure_selects() -%}
    {%- for measure in liftmart.project().table_measures %}
        {%- set day, number = measure.dated_by | lower, measure.column | lower %}
        {%- set table = liftmart.readable(liftmart.named_relation(measure.table), ['customer_id', day, number]) %}
        union all
        select
            {{ liftmart.literal(measure.counted) }},
            {{ liftmart.literal(measure.dated_by) }},
            {{ liftmart.customer_id(table) }},
            to_date({{ liftmart.typed(table, day, 'timestamp') }}),
            {{ liftmart.typed(table, number, 'double') }}
        from {{ table['from'] }}
    {%- endfor %}
{%- endmacro %}

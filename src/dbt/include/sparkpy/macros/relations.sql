{#- A new folder for each version: a killed write can't block the next, and a swap moves no files. -#}
{% macro sparkpy__location_clause() %}
    {%- if sparkpy_has_log() -%}
        {{ spark__location_clause() }}
    {%- else %}
        location {{ adapter.string_literal(adapter.new_location(this, config.get('location_root')) or '') }}
    {%- endif %}
{% endmacro %}


{#- Rows that are on their way into a Delta or Iceberg table are staged as Parquet. -#}
{% macro sparkpy__create_table_as(temporary, relation, compiled_code, language='sql') -%}
{%- set is_new_rows = sparkpy_has_log() and relation.identifier.endswith('__dbt_tmp') and not temporary -%}
{%- set root = config.get('location_root') -%}
{%- if language == 'sql' and is_new_rows -%}
{{ get_assert_columns_equivalent(compiled_code) if config.get('contract').enforced }}
create table {{ relation }} using parquet location {{ adapter.string_literal(adapter.new_location(this, root) or '') }} as
{{ compiled_code }}
{%- elif language == 'sql' -%}
{{ spark__create_table_as(temporary, relation, compiled_code, language) }}
{%- else -%}
{%- set partition_by = config.get('partition_by') or [] -%}
{{ compiled_code }}

import pyarrow
from liftmart.engines.spark.versions import from_arrow

frame = model(dbtObj(spark.table), spark)
if isinstance(frame, pyarrow.Table):
    frame = from_arrow(spark, frame)
elif not hasattr(type(frame), "mapInArrow"):
    frame = frame.to_spark() if hasattr(frame, "to_spark") else spark.createDataFrame(frame)
{% if sparkpy_has_log() and not is_new_rows -%}
{%- set rows = 'liftmart_rows_' ~ local_md5(relation.render()) -%}
frame.createOrReplaceTempView({{ rows | tojson }})
try:
    spark.sql({{ spark__create_table_as(false, relation, 'select * from ' ~ rows) | tojson }})
finally:
    spark.catalog.dropTempView({{ rows | tojson }})
{%- else -%}
frame.write.saveAsTable(
    {{ relation.render() | tojson }},
    format={{ ('parquet' if is_new_rows else config.get('file_format') or 'parquet') | tojson }},
    partitionBy={{ ([] if is_new_rows else [partition_by] if partition_by is string else partition_by) | tojson }} or None,
    path={{ adapter.new_location(this, root) | tojson }},
)
{%- endif -%}
{%- endif -%}
{%- endmacro %}


{#- CREATE OR REPLACE VIEW drops the view first, and a reader in between gets an error. -#}
{% macro sparkpy__create_view_as(relation, sql) -%}
    {#- An Iceberg snapshot stages its rows in a view that has no schema. -#}
    {%- if not relation.schema -%}
        {{ return(create_temporary_view(relation, sql)) }}
    {%- endif -%}
    {%- set existing = load_cached_relation(relation) -%}
    {#- A metastore holds only so much of a view's text: Derby, 32,700 characters. -#}
    {%- set if_long = model.config.meta.get('if_too_long') if sql | length > 30000 else none -%}
    {%- if if_long == 'store_rows' -%}
        {%- set sql = adapter.liftmart().through_a_table(relation.schema, relation.identifier, sql) -%}
    {%- elif if_long == 'leave_out' -%}
        {{ return('drop view if exists ' ~ relation) }}
    {%- endif -%}
    {#- liftmart's own views have fixed columns, so one whose text is unchanged is left alone. -#}
    {%- set stamp = adapter.liftmart().view_stamp(sql) if model.package_name == 'liftmart' else none -%}
    {%- set sql = 'select /* ' ~ stamp ~ ' */ * from (\n' ~ sql ~ '\n)' if stamp else sql -%}
    {#- Their contracts can only break when the package changes, and its tests check them with --empty. -#}
    {%- set is_checked = config.get('contract').enforced and (not stamp or invocation_args_dict.get('empty')) -%}
    {%- if config.get('persist_docs') or not (stamp or (existing and existing.is_view)) -%}
        {{ return(spark__create_view_as(relation, sql)) }}
    {%- endif -%}
    {%- if is_checked -%}
        {{ get_assert_columns_equivalent(sql) }}
    {%- endif -%}
    {%- if not (existing and existing.is_view) -%}
        create or replace view {{ relation }} as {{ sql }}
    {%- elif stamp and stamp in (existing.information or '') -%}
        select 1
    {%- elif adapter.is_iceberg_view(existing) -%}
        create or replace view {{ relation }} as {{ sql }}
    {%- else -%}
        alter view {{ relation }} as {{ sql }}
    {%- endif -%}
{%- endmacro %}


{#- Parquet can't hold a constraint, so the rows are checked before the table is swapped in. -#}
{% macro sparkpy__persist_constraints(relation, model) %}
    {% if config.get('file_format') == 'delta' and not relation.identifier.endswith('__dbt_tmp') %}
        {% do spark__persist_constraints(relation, model) %}
    {% elif config.get('contract').enforced %}
        {% for name, column in model.columns.items() if 'not_null' in column.constraints | map(attribute='type') %}
            {% if run_query('select 1 from ' ~ relation ~ ' where ' ~ adapter.quote(name) ~ ' is null limit 1') | length %}
                {% do exceptions.raise_database_error('Column ' ~ name ~ ' of ' ~ model.name ~ ' is not_null, but has nulls.') %}
            {% endif %}
        {% endfor %}
    {% endif %}
{% endmacro %}


{% macro sparkpy__alter_column_comment(relation, column_dict) %}
    {% for name, column in column_dict.items() %}
        {% do run_query(
            'alter table ' ~ relation ~ ' alter column ' ~ adapter.quote(name)
            ~ ' comment ' ~ adapter.string_literal(column.description)
        ) %}
    {% endfor %}
{% endmacro %}

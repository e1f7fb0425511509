{#-
    A table is built beside the old one, which stays until the new one is whole. Delta and Iceberg
    do that themselves.
    dbt runs Python only from a statement that stands in the materialisation itself.
-#}
{% materialization table, adapter='sparkpy', supported_languages=['sql', 'python'] %}
    {{ run_hooks(pre_hooks) }}
    {%- set staged = sparkpy_next_version() -%}
    {%- call statement('main', language=model.language) -%}
        {{ create_table_as(False, staged, compiled_code, model.language) }}
    {%- endcall -%}
    {{ return(sparkpy_swap_in(staged)) }}
{% endmaterialization %}


{% macro sparkpy_has_log() %}
    {{ return(config.get('file_format') in ('delta', 'iceberg')) }}
{% endmacro %}


{% macro sparkpy_next_version() %}
    {%- set in_place = sparkpy_has_log() and adapter.can_replace(this, config.get('file_format')) -%}
    {{ return(this.incorporate(type='table') if in_place else adapter.stage_table(this)) }}
{% endmacro %}


{% macro sparkpy_swap_in(staged) %}
    {%- set target = this.incorporate(type='table') -%}
    {% do persist_constraints(staged, model) %}
    {% do persist_docs(staged, model) %}
    {% if not sparkpy_has_log() %}
        {% do adapter.swap_in_table(target) %}
        {#- A swap can't copy a property that Spark takes for a secret. -#}
        {% if config.get('tblproperties') %}
            {% do run_query('alter table ' ~ target ~ ' set ' ~ tblproperties_clause()) %}
        {% endif %}
    {% elif staged.identifier != target.identifier %}
        {#- The model has changed its format, so its new rows were staged as Parquet. -#}
        {% do adapter.make_way(target) %}
        {% do run_query(create_table_as(false, target, 'select * from ' ~ staged)) %}
        {% do adapter.discard_staged(target) %}
        {% do persist_constraints(target, model) %}
        {% do persist_docs(target, model) %}
    {% endif %}
    {% do adapter.cache_dropped(target) %}
    {% do apply_grants(target, config.get('grants'), should_revoke=False) %}
    {{ run_hooks(post_hooks) }}
    {{ return({'relations': [target]}) }}
{% endmacro %}


{% materialization incremental, adapter='sparkpy', supported_languages=['sql', 'python'] %}
    {%- set file_format = dbt_spark_validate_get_file_format(config.get('file_format') or 'parquet') -%}
    {%- set strategy = dbt_spark_validate_get_incremental_strategy(config.get('incremental_strategy') or 'append', file_format) -%}
    {%- set existing = load_cached_relation(this) -%}
    {%- set replaces = existing is none or existing.is_view or should_full_refresh() -%}
    {{ run_hooks(pre_hooks) }}
    {%- set staged = sparkpy_next_version() if replaces else adapter.stage_table(this) -%}
    {%- call statement('main' if replaces else 'new_rows', language=model.language) -%}
        {{ create_table_as(False, staged, compiled_code, model.language) }}
    {%- endcall -%}
    {% if replaces %}
        {{ return(sparkpy_swap_in(staged)) }}
    {% endif %}

    {% do persist_constraints(staged, model) %}
    {% do process_schema_changes(incremental_validate_on_schema_change(config.get('on_schema_change'), default='ignore'), staged, existing) %}
    {% if not sparkpy_has_log() %}
        {% do adapter.clear_killed_writes(existing) %}
    {% endif %}
    {% if strategy in ['insert_overwrite', 'microbatch'] and config.get('partition_by') %}
        {#- The adapter puts this back afterwards, even if the model fails. -#}
        {% do run_query('set spark.sql.sources.partitionOverwriteMode = DYNAMIC') %}
    {% endif %}
    {%- set predicates = config.get('predicates') or config.get('incremental_predicates') -%}
    {%- call statement('main') -%}
        {{ dbt_spark_get_incremental_sql(strategy, staged, this, existing, config.get('unique_key'), predicates) }}
    {%- endcall -%}
    {% do adapter.discard_staged(this) %}
    {% do apply_grants(this, config.get('grants'), should_revoke(existing, full_refresh_mode=False)) %}
    {% do persist_docs(this, model) %}
    {{ run_hooks(post_hooks) }}
    {{ return({'relations': [this.incorporate(type='table')]}) }}
{% endmaterialization %}


{% materialization seed, adapter='sparkpy' %}
    {%- set target = this.incorporate(type='table') -%}
    {%- set own = adapter.liftmart().own_seed(model.root_path, model.original_file_path) -%}
    {%- set table = load_agate_table() if own is none else own -%}
    {% do store_result('agate_table', response='OK', agate_table=table) %}
    {{ run_hooks(pre_hooks) }}
    {% do adapter.write_seed(target, table, config.get('column_types') or {}, model.package_name == 'liftmart') %}
    {% call noop_statement('main', 'CREATE ' ~ table.rows | length, 'CREATE', table.rows | length) %}
        -- written through the DataFrame API
    {% endcall %}
    {% do persist_docs(target, model) %}
    {% do apply_grants(target, config.get('grants'), should_revoke=False) %}
    {{ run_hooks(post_hooks) }}
    {{ return({'relations': [target]}) }}
{% endmaterialization %}


{#-
    Parquet can't be cloned, so a clone is a view of the other target's relation. liftmart's stored
    steps are left out: a run belongs to the ledger of the target that built it.
-#}
{% materialization clone, adapter='sparkpy' %}
    {%- set existing = load_cached_relation(this) -%}
    {%- set is_step = model.package_name == 'liftmart' and model.resource_type == 'model' and model.config.materialized != 'view' -%}
    {%- if is_step or not defer_relation or defer_relation.render() == this.render()
        or (existing and not flags.FULL_REFRESH) or not load_cached_relation(defer_relation) -%}
        {{ return({'relations': []}) }}
    {%- endif -%}
    {{ return(create_or_replace_view()) }}
{% endmaterialization %}

{#- The new table is built beside the old one, which stays until the new one is whole. -#}
{% macro sparkpy_replace_table() %}
    {%- set target = this.incorporate(type='table') -%}
    {%- set existing = load_cached_relation(this) -%}
    {{ run_hooks(pre_hooks) }}
    {%- set staged = adapter.stage_table(target) -%}
    {%- call statement('main', language=model['language']) -%}
        {{ create_table_as(False, staged, compiled_code, model['language']) }}
    {%- endcall -%}
    {% do persist_constraints(staged, model) %}
    {% do persist_docs(staged, model) %}
    {% do adapter.swap_in_table(target) %}
    {% do apply_grants(target, config.get('grants'), should_revoke(existing, full_refresh_mode=True)) %}
    {{ run_hooks(post_hooks) }}
    {{ return({'relations': [target]}) }}
{% endmacro %}


{% materialization table, adapter='sparkpy', supported_languages=['sql', 'python'] %}
    {{ return(sparkpy_replace_table()) }}
{% endmaterialization %}


{% materialization incremental, adapter='sparkpy', supported_languages=['sql', 'python'] %}
    {%- set existing = load_cached_relation(this) -%}
    {% if existing is none or existing.is_view or should_full_refresh() %}
        {{ return(sparkpy_replace_table()) }}
    {% endif %}
    {% do adapter.clear_killed_writes(existing) %}
    {{ return(materialization_incremental_spark()) }}
{% endmaterialization %}


{% materialization seed, adapter='sparkpy' %}
    {%- set target = this.incorporate(type='table') -%}
    {%- set table = load_agate_table() -%}
    {% do store_result('agate_table', response='OK', agate_table=table) %}
    {{ run_hooks(pre_hooks) }}
    {% do adapter.write_seed(target, table, config.get('column_types') or {}) %}
    {% call noop_statement('main', 'CREATE ' ~ table.rows | length, 'CREATE', table.rows | length) %}
        -- written through the DataFrame API
    {% endcall %}
    {% do persist_docs(target, model) %}
    {% do apply_grants(target, config.get('grants'), should_revoke=False) %}
    {{ run_hooks(post_hooks) }}
    {{ return({'relations': [target]}) }}
{% endmaterialization %}

{#- Built once for each pending run, as a partition. Finished runs are skipped, even by --full-refresh. -#}
{% materialization liftmart_per_run, adapter='sparkpy', supported_languages=['sql', 'python'] %}
    {%- set target = this.incorporate(type='table') -%}
    {%- set steps = [(this.identifier, model.config.meta.get('kinds'))] -%}
    {%- for id in model.depends_on.nodes if graph.nodes[id].config.materialized == 'liftmart_per_run' -%}
        {%- do steps.append((graph.nodes[id].alias, graph.nodes[id].config.meta.get('kinds'))) -%}
    {%- endfor -%}
    {%- set built = adapter.liftmart().build_per_run(target, steps, model.language, compiled_code) -%}
    {% call noop_statement('main', built ~ ' built', 'OK', built) %}{{ compiled_code }}{% endcall %}
    {{ return({'relations': [target]}) }}
{% endmaterialization %}


{#- Adds the model's rows to the ledger in one step, which publishes them. -#}
{% materialization liftmart_commit, adapter='sparkpy', supported_languages=['python'] %}
    {% do adapter.liftmart().commit(this, compiled_code) %}
    {% call noop_statement('main', 'OK') %}{{ compiled_code }}{% endcall %}
    {{ return({'relations': [this.incorporate(type='table')]}) }}
{% endmaterialization %}


{#- Runs a Python model for its errors, and stores nothing. -#}
{% materialization liftmart_assertion, adapter='sparkpy', supported_languages=['python'] %}
    {% do adapter.liftmart().call(this, compiled_code) %}
    {% call noop_statement('main', 'OK') %}{{ compiled_code }}{% endcall %}
    {{ return({'relations': []}) }}
{% endmaterialization %}

{#- Built once for each pending run, as a partition. Finished runs are skipped, even by --full-refresh. -#}
{% materialization liftmart_per_run, adapter='sparkpy', supported_languages=['sql', 'python'] %}
    {%- set target = this.incorporate(type='table') -%}
    {%- set upstream = [] -%}
    {%- for id in model.depends_on.nodes if graph.nodes[id].config.materialized == 'liftmart_per_run' -%}
        {%- do upstream.append(graph.nodes[id].alias) -%}
    {%- endfor -%}
    {%- set plan = target.incorporate(path={'identifier': 'liftmart_plan'}) -%}
    {%- set kinds = model.config.meta.get('kinds') -%}
    {%- set built = adapter.liftmart().build_per_run(target, plan, upstream, kinds, model.language, compiled_code) -%}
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

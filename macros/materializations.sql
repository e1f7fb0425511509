{#- Stores the plan. A command that leaves this model out still plans, before its first step. -#}
{% materialization liftmart_planning, adapter='sparkpy', supported_languages=['python'] %}
    {% do adapter.liftmart().build.plan() %}
    {% call noop_statement('main', 'OK') %}{{ compiled_code }}{% endcall %}
    {{ return({'relations': [this.incorporate(type='table')]}) }}
{% endmaterialization %}


{#- Built once for each pending run, as a partition. Finished runs are skipped, even by --full-refresh. -#}
{% materialization liftmart_per_run, adapter='sparkpy', supported_languages=['sql', 'python'] %}
    {%- set built = adapter.liftmart().build.step(model.unique_id, compiled_code) -%}
    {% call noop_statement('main', built ~ ' built', 'OK', built) %}{{ compiled_code }}{% endcall %}
    {{ return({'relations': [this.incorporate(type='table')]}) }}
{% endmaterialization %}


{#- Adds the model's rows to the ledger in one step, which publishes them. -#}
{% materialization liftmart_commit, adapter='sparkpy', supported_languages=['python'] %}
    {% do adapter.liftmart().build.commit() %}
    {% call noop_statement('main', 'OK') %}{{ compiled_code }}{% endcall %}
    {{ liftmart.conclude() }}
    {{ return({'relations': [this.incorporate(type='table')]}) }}
{% endmaterialization %}


{#- Runs the verdict for its errors, and stores nothing. -#}
{% materialization liftmart_assertion, adapter='sparkpy', supported_languages=['python'] %}
    {% do adapter.liftmart().build.verdict() %}
    {% call noop_statement('main', 'OK') %}{{ compiled_code }}{% endcall %}
    {{ return({'relations': []}) }}
{% endmaterialization %}


{#- Copies the marts to the places that the profile names. -#}
{% materialization liftmart_copying, adapter='sparkpy' %}
    {% do adapter.liftmart().build.copy_marts() %}
    {% call noop_statement('main', 'OK') %}{{ compiled_code }}{% endcall %}
    {{ liftmart.conclude() }}
    {{ return({'relations': []}) }}
{% endmaterialization %}


{#- Ends the ledger and each mart, so that no selection of them passes over a failed run. -#}
{% macro conclude() -%}
    {%- if execute and flags.WHICH != 'clone' -%}
        {%- do adapter.liftmart().build.finished(model.unique_id) -%}
    {%- endif -%}
{%- endmacro %}

{#- A model's rows for the run being built. The materialisation puts the run's id in. -#}
{% macro this_run(model_name) -%}
    select * from {{ ref('liftmart', model_name) }} where run_id = 'this_run'
{%- endmacro %}


{#- Whether an estimate is its design's headline. Runs from before 0.5.0 had one design, and don't say. -#}
{% macro is_headline(finding) -%}
    coalesce({{ finding }}.is_headline, {{ finding }}.method = 'doubly_robust')
{%- endmacro %}


{#- One kind of finding, for the runs that the marts show, typed by the model's own contract. -#}
{% macro findings(kind, stored_in='liftmart_effects', history=false, where='true') -%}
    {%- set known = {
        'run_id': 'runs.run_id', 'analysis_name': 'runs.analysis_name', 'as_of': 'runs.as_of',
        'published_at': 'runs.published_at', 'is_current': 'runs.is_current',
        'is_withdrawn': 'runs.is_withdrawn', 'action': 'found.action', 'outcome': 'found.outcome',
        'model_version': 'runs.run_id', 'attribute_name': 'runs.analysis_name',
        'design': "coalesce(found.finding.design, 'observational')",
        'is_headline': liftmart.is_headline('found.finding'),
        'is_negative_control': 'coalesce(found.finding.is_negative_control, false)',
        'can_be_totalled': "coalesce(found.finding.can_be_totalled, found.finding.estimand = 'ATT')"
    } -%}
    {%- set columns = model.columns.values() | list if execute else [] -%}
    with found as (
        select
            run_id,
            action,
            outcome,
            from_json(finding, 'method string, is_headline boolean
            {%- for column in columns if column.name not in ('method', 'is_headline') and 'finding.' in known.get(column.name, 'finding.') -%}
                , {{ column.name }} {{ column.data_type }}
            {%- endfor %}') as finding
        from {{ ref('liftmart', stored_in) }}
        where kind = '{{ kind }}'
    )

    select
        {%- for column in columns %}
        {{ known.get(column.name, 'found.finding.' ~ column.name) }} as {{ column.name }}{{ ',' if not loop.last }}
        {%- endfor %}
    from found
    inner join {{ ref('liftmart', 'liftmart_published') }} as runs on found.run_id = runs.run_id
    where {{ 'true' if history else 'runs.is_current' }} and {{ where }}
{%- endmacro %}


{#- The columns of the model's contract, in its order. An argument gives one its own expression. -#}
{% macro contract_columns() -%}
    {%- for name in model.columns if execute -%}
        {{ kwargs[name] ~ ' as ' if name in kwargs }}{{ name }}{{ ', ' if not loop.last }}
    {%- else -%}
        *
    {%- endfor -%}
{%- endmacro %}

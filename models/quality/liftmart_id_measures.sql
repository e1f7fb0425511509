-- One row for each table whose ids must match those of another.
{{ config(meta={'kinds': ['event']}) }}

with run as ({{ liftmart.this_run('liftmart_plan') }}),

population as ({{ liftmart.this_run('liftmart_population') }} and period = 'main'),

known as (
    select * from population
    where left_out is distinct from 'new'
),

sightings as (
    {% for place, relation in [
        ('known', 'known'),
        ('transactions', ref('liftmart_stg_transactions')),
        ('events', ref('liftmart_stg_events')),
        ('customers', ref('liftmart_stg_customers'))
    ] %}
        select
            customer_id,
            '{{ place }}' as place
        from {{ relation }}
        union all
    {% endfor %}
    select
        populations.customer_id,
        'population' as place
    from {{ ref('liftmart_stg_populations') }} as populations
    inner join run on populations.population = run.population
),

ids as (
    select
        {% for place in ('transactions', 'events', 'customers', 'population', 'known') %}
            bool_or(place = '{{ place }}') as in_{{ place }},
        {% endfor %}
        customer_id
    from sightings
    where customer_id is not null
    group by customer_id
),

counts as (
    select
        {% for place in ('events', 'customers') %}
            count_if(in_{{ place }} and in_transactions) as {{ place }}_shared,
            least(count_if(in_{{ place }}), count_if(in_transactions)) as {{ place }}_possible,
        {% endfor %}
        count_if(in_population) as n_listed,
        count_if(in_population and not in_known) as n_unknown
    from ids
)

{% for place in ('events', 'customers') %}
    select
        'unmatched_ids' as check_name,
        '{{ place }}.customer_id' as subject,
        1 - {{ place }}_shared / {{ place }}_possible as observed,
        format_string(
            '%,d ids are also in transactions, of a possible %,d. Both must spell them alike.',
            {{ place }}_shared, {{ place }}_possible
        ) as message
    from counts
    -- A few customers can all be without a purchase by chance.
    where {{ place }}_possible >= 30
    union all
{% endfor %}
select
    'rows_left_out' as check_name,
    'population' as subject,
    n_unknown as observed,
    format_string(
        '%,d of its %,d ids are in no raw table before as_of.', n_unknown, n_listed
    ) as message
from counts
where n_listed > 0
union all
select
    'shared_ids' as check_name,
    'transactions.customer_id' as subject,
    count(*) as observed,
    format_string(
        '%,d ids have far more orders than one customer could, and are left out as guests.',
        count(*)
    ) as message
from population
where left_out = 'shared'

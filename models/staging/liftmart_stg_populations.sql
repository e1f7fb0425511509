-- One row for each customer in each table that a spec names as its population.
select
    cast(null as string) as population,
    cast(null as string) as customer_id
where false
{{ liftmart.population_selects() }}

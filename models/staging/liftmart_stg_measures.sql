-- One row for each row of each table that a spec takes an outcome from.
select
    cast(null as string) as measure,
    cast(null as string) as dated_by,
    cast(null as string) as customer_id,
    cast(null as date) as occurred_on,
    cast(null as double) as value
where false
{{ liftmart.measure_selects() }}

sources:
  - name: liftmart
    description: The raw tables. Load them with `liftmart load`, or point the vars at your own.
    schema: "{{ var('liftmart_source_schema', target.schema) }}"
    tables:
      - name: transactions
        identifier: "{{ var('liftmart_transactions', 'transactions') }}"
        description: One row for each line bought or returned.
        config:
          loaded_at_field: cast(occurred_at as timestamp)
          freshness:
            # Yesterday's data by 10:00.
            warn_after: {count: 34, period: hour}
      - name: events
        identifier: "{{ var('liftmart_events', 'events') }}"
        description: One row for each time a customer did something other than buy.
      - name: customers
        identifier: "{{ var('liftmart_customers', 'customers') }}"
        description: Attributes of customers, dated by valid_from if it is there.

models:
  - name: liftmart_inputs
    description: Where the specs, the seeds and the tables that they name are.
  - name: liftmart_stg_transactions
    description: Transactions with fixed names and types; empty if there is no such table.
  - name: liftmart_stg_events
    description: Events with fixed names and types; empty if there is no such table.
  - name: liftmart_stg_customers
    description: Customers with their attributes as a map; empty if there is no such table.
  - name: liftmart_stg_populations
    description: The customer ids of every table that a spec names as its population.
  - name: liftmart_stg_measures
    description: The dated numbers of every table that a spec takes an outcome from.
  - name: liftmart_stg_action_costs
    description: What each action costs, and the margin on what it adds.
    config: {meta: {if_too_long: store_rows}}

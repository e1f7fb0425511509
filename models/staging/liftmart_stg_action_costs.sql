-- One row for each row of seeds/liftmart_action_costs.csv. They are written into the view, so a
-- change reaches every reader at once, under dbt run too, and refits nothing.
select costs.*
from
    values {{ liftmart.cost_rows() }}
        as costs (analysis_name, action, outcome, cost_per_taker, fixed_cost, margin_rate)

models:
  - name: liftmart_action_value
    description: "What each action added in all, in percent and against its cost. Actions overlap, so never add rows up."
    config: {alias: action_value, access: public, contract: {enforced: true}}
    versions: [{v: 1}]
    data_tests:
      - liftmart.unique_key:
          arguments: {columns: [run_id, action, outcome]}
    columns:
      - &run_id
        name: run_id
        data_type: string
        description: The run.
      - &analysis_name
        name: analysis_name
        data_type: string
        description: The spec's analysis_name.
      - &as_of
        name: as_of
        data_type: date
        description: The date that splits features from actions. Null for a table spec.
      - &published_at
        name: published_at
        data_type: timestamp
        description: When the run last became the one that the marts show.
      - &action
        name: action
        data_type: string
        description: What the takers did.
      - &outcome
        name: outcome
        data_type: string
        description: What the effect is on.
      - &status
        name: status
        data_type: string
        description: ok, caution or not_estimable, as in att.
      - name: status_reason
        data_type: string
        description: Why the status is not ok, in plain words.
      - name: n_treated
        data_type: bigint
        description: Takers kept after trimming. Totals are for them.
      - name: total_effect
        data_type: double
        description: The ATT times the takers, in the outcome's units. Null for an ATE.
      - name: total_effect_ci_low
        data_type: double
        description: The lower end of its 95% interval.
      - name: total_effect_ci_high
        data_type: double
        description: The upper end of its 95% interval.
      - name: lift_percent
        data_type: double
        description: The ATT as a percentage of what the takers would have had anyway.
      - name: lift_percent_ci_low
        data_type: double
        description: The lower end of its 95% interval.
      - name: lift_percent_ci_high
        data_type: double
        description: The upper end of its 95% interval.
      - name: margin_rate
        data_type: double
        description: The profit in each unit of the outcome. It is 1 where the outcome is profit.
      - name: cost_per_taker
        data_type: double
        description: From the cost seed.
      - name: fixed_cost
        data_type: double
        description: From the cost seed.
      - name: total_cost
        data_type: double
        description: The fixed cost, and the cost of every taker.
      - name: incremental_profit
        data_type: double
        description: "Profit BEFORE the action's cost: the total effect times the margin rate. For what is left, see net_profit."
        config: {meta: {label: Added profit before cost}}
      - name: incremental_profit_ci_low
        data_type: double
        description: The lower end of its 95% interval.
      - name: incremental_profit_ci_high
        data_type: double
        description: The upper end of its 95% interval.
      - name: return_on_cost
        data_type: double
        description: Incremental profit less cost, over cost. At 0 the action breaks even.
      - name: return_on_cost_ci_low
        data_type: double
        description: The lower end of its 95% interval.
      - name: return_on_cost_ci_high
        data_type: double
        description: The upper end of its 95% interval.
      - name: return_note
        data_type: string
        description: Why there is no return on cost, if there is none.
      - name: payback_days
        data_type: int
        description: The days after the action by which the running total of effect_curve has covered the cost for good. Null if it has not within the horizon.
      - name: net_profit
        data_type: double
        description: "Profit AFTER the action's cost: incremental_profit less total_cost."
        config: {meta: {label: Net profit after cost}}
      - name: net_profit_ci_low
        data_type: double
        description: The lower end of its 95% interval.
      - name: net_profit_ci_high
        data_type: double
        description: The upper end of its 95% interval.

  - name: liftmart_targeting_value
    description: "What the action would have earned from only the top share of its takers, estimated out of sample."
    config: {alias: targeting_value, access: public, contract: {enforced: true}}
    versions: [{v: 1}]
    columns:
      - *run_id
      - *analysis_name
      - *as_of
      - *published_at
      - *action
      - *outcome
      - *status
      - name: top_percent
        data_type: int
        description: How much of the ranking is targeted, from the top.
      - name: n_customers
        data_type: bigint
        description: The takers in that share.
      - name: total_effect
        data_type: double
        description: What the action adds for them, in the outcome's units.
      - name: total_effect_ci_low
        data_type: double
        description: The lower end of its 95% interval.
      - name: total_effect_ci_high
        data_type: double
        description: The upper end of its 95% interval.
      - name: gain_over_random
        data_type: double
        description: How much more that is than for as many takers drawn at random.
      - name: gain_over_random_ci_low
        data_type: double
        description: The lower end of its 95% interval.
      - name: gain_over_random_ci_high
        data_type: double
        description: The upper end of its 95% interval.
      - name: net_profit
        data_type: double
        description: "Profit AFTER the action's cost: the total effect times the margin rate, less that cost. Null without both."
        config: {meta: {label: Net profit after cost}}
      - name: net_profit_ci_low
        data_type: double
        description: The lower end of its 95% interval.
      - name: net_profit_ci_high
        data_type: double
        description: The upper end of its 95% interval.

  - name: liftmart_run_changes
    description: "Each run beside the one published before it for the same analysis and as_of: one row for each action and outcome in either."
    config: {alias: run_changes, access: public, contract: {enforced: true}}
    versions: [{v: 1}]
    columns:
      - *run_id
      - *analysis_name
      - *as_of
      - *published_at
      - name: is_current
        data_type: boolean
        description: Whether this is the run that the marts show.
      - name: previous_run_id
        data_type: string
        description: The run before it. Withdrawn runs are passed over.
      - *action
      - *outcome
      - name: estimate
        data_type: double
        description: The effect in this run. Null if this run lacks it.
      - name: previous_estimate
        data_type: double
        description: The effect in the run before.
      - name: change
        data_type: double
        description: The difference.
      - name: change_in_std_errors
        data_type: double
        description: The difference over this run's standard error. It is a scale and not a test, since runs share data.
      - name: status
        data_type: string
        description: The status in this run. Null if the action or outcome is gone.
      - name: previous_status
        data_type: string
        description: The status before. Null if the action or outcome is new.
      - name: n_treated
        data_type: bigint
        description: Takers kept in this run.
      - name: previous_n_treated
        data_type: bigint
        description: Takers kept before.
      - name: spec_changed
        data_type: boolean
        description: Whether the resolved specs differ.
      - name: data_changed
        data_type: boolean
        description: Whether the input tables' rows differ.
      - name: code_changed
        data_type: boolean
        description: Whether liftmart's code differs.

models:
  - name: liftmart_policy_value
    description: "What each way of choosing whom to treat earns, against treating no one: one row for each policy and budget."
    config: {alias: policy_value, access: public, contract: {enforced: true}}
    versions: [{v: 1}]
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
        description: The action. Null means none, or several.
      - &outcome
        name: outcome
        data_type: string
        description: The outcome that the list is to raise.
      - name: policy
        data_type: string
        description: recommended is the list, rule is policy_rules, and everyone gives one action to all who can have it.
      - name: budget
        data_type: double
        description: The most that it may cost. Null for no limit.
      - name: is_chosen
        data_type: boolean
        description: Whether this row is the list in recommendations.
      - name: share_treated
        data_type: double
        description: The share of the customers who get an action.
      - name: cost_per_customer
        data_type: double
        description: Its cost, spread over all the customers.
      - name: net_value_per_customer
        data_type: double
        description: What it adds after that cost, spread over all the customers, treated or not.
      - name: ci_low
        data_type: double
        description: The lower end of its 95% interval.
      - name: ci_high
        data_type: double
        description: The upper end of its 95% interval.
      - name: total_cost
        data_type: double
        description: The cost for the whole list.
      - name: total_net_value
        data_type: double
        description: What it adds after that cost, for the whole list.
      - name: gives_up_per_customer
        data_type: double
        description: For the rules, how much less they earn than the list would with no holdout.
      - name: verdict
        data_type: string
        description: For the chosen row, why it was chosen.

  - name: liftmart_policy_rules
    description: "A few rules that stand for the list: one row for each leaf of a small tree."
    config: {alias: policy_rules, access: public, contract: {enforced: true}}
    versions: [{v: 1}]
    columns:
      - *run_id
      - *analysis_name
      - *as_of
      - *published_at
      - *action
      - *outcome
      - name: rule_number
        data_type: int
        description: The rule. Each customer fits exactly one.
      - name: condition
        data_type: string
        description: Who it is for, in words.
      - name: condition_sql
        data_type: string
        description: The same, to follow WHERE in a query of the customers' features.
      - name: share_of_customers
        data_type: double
        description: The share of the customers who fit it.
      - name: share_to_treat
        data_type: double
        description: The share of those to treat. It is below 1 where the budget runs out, and they are then picked at random.
      - name: net_value_per_customer
        data_type: double
        description: The predicted value of treating one of them, after its cost.

  - name: liftmart_policy_summary
    description: "One row for each list: whether targeting pays. Its action is the best single choice for all."
    config: {alias: policy_summary, access: public, contract: {enforced: true}}
    versions: [{v: 1}]
    columns:
      - *run_id
      - *analysis_name
      - *as_of
      - *published_at
      - *action
      - *outcome
      - name: verdict
        data_type: string
        description: What the list is, and why, in plain words.
      - name: is_targeted
        data_type: boolean
        description: Whether the list treats customers differently. If not, it is the best single choice.
      - name: gain_per_customer
        data_type: double
        description: What targeting adds to the best single choice, for each customer.
      - name: gain_per_customer_ci_low
        data_type: double
        description: The lower end of its 95% interval.
      - name: gain_per_customer_ci_high
        data_type: double
        description: The upper end of its 95% interval.
      - name: n_customers
        data_type: bigint
        description: The customers on the list, treated or not.
      - name: value_per_unit
        data_type: double
        description: What a unit of the outcome was taken to be worth. Null if it differs between actions.
      - name: budget
        data_type: double
        description: The spec's budget.
      - name: holdout
        data_type: double
        description: The share of the chosen customers who are held back at random.
      - name: actions_left_out
        data_type: string
        description: The actions whose estimates are not sound enough to recommend from, each with the reason.
      - name: experiment_spec
        data_type: string
        description: With a holdout, the spec that measures the list once it has been used.

  - name: liftmart_recommendations
    description: "For each customer, the action with the best expected net value, or none."
    config: {alias: recommendations, access: public, contract: {enforced: true}}
    versions: [{v: 1}]
    columns:
      - *run_id
      - *analysis_name
      - *as_of
      - *published_at
      - name: customer_id
        data_type: string
        description: The customer.
      - name: action
        data_type: string
        description: What to give them. Null means leave them alone.
      - name: expected_net_value
        data_type: double
        description: What it is expected to add for customers like this one, after its cost. 0 with no action.
      - name: cost
        data_type: double
        description: What it costs. 0 with no action.
      - name: reason
        data_type: string
        description: recommended, held_out, not_worth_it, over_budget, nobody_comparable, not_eligible or no_sound_estimate.
      - name: best_action
        data_type: string
        description: The action before the holdout was drawn.
      - name: is_held_out
        data_type: boolean
        description: Whether chance held them back from best_action.
      - name: probability
        data_type: double
        description: Their chance of being given it. 0 where there is none.

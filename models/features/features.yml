models:
  - name: liftmart_days
    description: Counts for each raw log and day, from which the data's extent and its checks follow.
  - name: liftmart_windows
    description: The dates of a run's real period and of its placebo.
  - name: liftmart_population
    description: The customers seen by the end of the action window, and why any of them is left out.
  - name: liftmart_takings
    description: Who took each candidate action, and when. Deleted once the run is published.
  - name: liftmart_actions
    description: A run's actions, with "*" expanded and each comparison settled.
  - name: liftmart_activity
    description: Each customer's shopping on each day of the action window, without fees. Deleted once the run is published.
  - name: liftmart_cohort
    description: Each customer's arms, as lists of the actions taken and of those not open to them.
  - name: liftmart_outcomes
    description: Spend, orders and profit over each horizon, as a map.
  - name: liftmart_purchase_history
    description: Recency, tenure, trend, and spend, returns, lines and orders over several spans.
  - name: liftmart_features
    description: Every feature of a customer before as_of, as a map, and their attributes.

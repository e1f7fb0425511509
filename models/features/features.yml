# `stores` has the columns of a model's table, which can then be made without planning its SQL.
models:
  - name: liftmart_days
    description: Counts for each raw log and day, from which the data's extent and its checks follow.
    config:
      meta:
        stores: >-
          source_name string, occurred_on date, n_rows bigint, last_at timestamp,
          n_without_customer bigint, n_without_value bigint, n_without_profit bigint,
          n_left_out bigint, n_failed_casts bigint, n_negative bigint, mean_log_amount double,
          n_repeated bigint, repeats_are_estimated boolean
  - name: liftmart_windows
    description: The dates of a run's real period and of its placebo.
    config:
      meta:
        stores: >-
          period string, as_of date, lookback_days int, lookback_start date, outcome_start date,
          outcome_end date, data_start date, data_complete_through date
  - name: liftmart_population
    description: The customers seen by the end of the action window, and why any of them is left out.
    config:
      meta:
        stores: >-
          period string, customer_id string, n_orders bigint, n_lines bigint,
          window_orders bigint, window_lines bigint, left_out string
  - name: liftmart_takings
    description: Who took each candidate action, and when. Deleted once the run is published.
    config:
      meta:
        stores: >-
          position int, customer_id string, action string, n_before bigint,
          n_before_placebo bigint, is_event boolean, after_window boolean, at_the_till boolean,
          left_out string, in_window boolean, acted_on int, n_that_day int, is_eligible boolean,
          is_active boolean
  - name: liftmart_actions
    description: A run's actions, with "*" expanded and each comparison settled.
    config:
      meta:
        stores: >-
          action_number int, action string, occurrence string, comparison string,
          is_purchase boolean, is_default boolean, n_takers bigint,
          n_earlier_takers_left_out bigint, n_new_takers_left_out bigint,
          share_buying_that_day double, share_of_controls_taking_later double
  - name: liftmart_activity
    description: Each customer's shopping on each day of the action window, without fees. Deleted once the run is published.
    config:
      meta:
        stores: >-
          customer_id string, sales array<struct<days_in:int,n_lines:bigint,spend:double>>
  - name: liftmart_cohort
    description: Each customer's arms, as lists of the actions taken and of those not open to them.
    config:
      meta:
        stores: >-
          period string, customer_id string, window_orders bigint, window_lines bigint,
          is_active boolean, taken array<int>, acted_on array<int>, own_lines array<int>,
          sales array<struct<days_in:int,n_lines:bigint,spend:double>>, ineligible array<int>
  - name: liftmart_outcomes
    description: Spend, orders and profit over each horizon, as a map.
    config:
      meta:
        stores: >-
          period string, customer_id string, outcomes map<string,double>,
          carried map<string,double>
  - name: liftmart_purchase_history
    description: Recency, tenure, trend, and spend, returns, lines and orders over several spans.
    config:
      meta:
        stores: >-
          period string, customer_id string, entries array<struct<col1:string,col2:double>>
  - name: liftmart_features
    description: Every feature of a customer before as_of, as a map, and their attributes.
    config:
      meta:
        stores: >-
          period string, customer_id string, features map<string,double>,
          attributes map<string,string>, n_versions bigint

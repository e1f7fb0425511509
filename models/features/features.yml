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
  - name: liftmart_population
    description: The customers seen by the end of the last action window, and their orders in the windows.
    config:
      meta:
        stores: >-
          period string, customer_id string, first_seen date, n_orders bigint, n_lines bigint,
          orders array<struct<bought_on:date,bought_at:timestamp,n_lines:bigint>>, left_out string
  - name: liftmart_takings
    description: Who took each candidate action, and when. Deleted once the run is published.
    config:
      meta:
        stores: >-
          customer_id string, occurred_on date, position int, action string, n_that_day int,
          is_event boolean, dose double, window_number int, is_new boolean, is_first_day boolean,
          at_the_till boolean, bought_first boolean
  - name: liftmart_actions
    description: A run's actions, with "*" expanded and each comparison settled.
    config:
      meta:
        stores: >-
          action_number int, action string, taken_as string, occurrence string, comparison string,
          is_purchase boolean, is_default boolean, is_made_up boolean, counts_from_action boolean,
          of_newcomers boolean, purchase_column string, own_values array<string>, n_takers bigint,
          takers_by_window map<int,bigint>, n_earlier_takers_left_out bigint,
          n_new_takers_left_out bigint, n_takers_outside_windows bigint,
          share_buying_that_day double, share_buying_first double, first_on date, last_on date,
          share_of_controls_taking_later double
  - name: liftmart_own_lines
    description: How to tell the lines that come with an event, such as a joining fee.
    config:
      meta:
        stores: marks array<bigint>, one_offs array<bigint>
  - name: liftmart_activity
    description: Each customer's shopping on each day of the action windows, without fees. Deleted once the run is published.
    config:
      meta:
        stores: >-
          customer_id string, days array<struct<occurred_on:date,n_lines:bigint,spend:double>>
  - name: liftmart_arms
    description: Each window's takers, and its controls or a sample of them. Deleted once the run is published.
    config:
      meta:
        stores: >-
          window_number int, customer_id string, is_control boolean, control_share double,
          taken array<struct<action_number:int,day:int,n_that_day:int,dose:double>>,
          others array<struct<action_number:int,day:int>>
  - name: liftmart_cohort
    description: The rows that are fitted, each a customer in a window, with their arms.
    config:
      meta:
        stores: >-
          period string, window_number int, customer_id string, first_day int, is_control boolean,
          control_share double, window_orders bigint, window_lines bigint, is_active boolean,
          taken array<int>, acted_on array<int>, own_lines array<int>, doses array<double>,
          others array<int>,
          others_on array<int>, sales array<struct<days_in:int,n_lines:bigint,spend:double>>,
          flows array<struct<measure:string,day:int,origin:int,is_refund:boolean,is_own:boolean,value:double>>
  - name: liftmart_flows
    description: Each customer's spend and other measures by day. Deleted once the run is published.
    config:
      meta:
        stores: >-
          customer_id string,
          flows array<struct<measure:string,occurred_on:date,origin:date,is_refund:boolean,is_own:boolean,value:double>>
  - name: liftmart_outcomes
    description: Each measure over each horizon, as a map.
    config:
      meta:
        stores: >-
          period string, window_number int, customer_id string, outcomes map<string,double>,
          carried map<string,double>
  - name: liftmart_purchase_history
    description: Recency, tenure, trend, and spend, returns, lines and orders over several spans.
    config:
      meta:
        stores: >-
          period string, window_number int, customer_id string,
          entries array<struct<col1:string,col2:double>>
  - name: liftmart_features
    description: Every feature of a customer before a window's as_of, as a map, and their attributes.
    config:
      meta:
        stores: >-
          period string, window_number int, customer_id string, features map<string,double>,
          attributes map<string,string>, n_versions bigint

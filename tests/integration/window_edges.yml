# as_of is 1 July. The action window is 1 to 10 July, and the outcome window 11 to 15 July.
unit_tests:
  - name: windows_follow_the_spec_and_a_half_day_is_not_complete
    model: liftmart_windows
    given:
      - &plan
        input: ref('liftmart_plan')
        format: sql
        rows: |
          select
            'this_run' as run_id, date '2017-07-01' as as_of, 20 as lookback_days,
            10 as action_window_days, array(5) as horizon_days, 15 as placebo_shift_days,
            cast(null as date) as data_complete_through, cast(null as string) as population,
            array(named_struct(
              'position', 0, 'purchase_column', cast(null as string), 'value', 'joined',
              'occurrence', 'first'
            )) as actions
      - input: ref('liftmart_days')
        format: csv
        rows: |
          run_id,source_name,occurred_on,last_at,n_rows,n_left_out
          this_run,transactions,2017-01-01,2017-01-01 21:00:00,5,1
          this_run,transactions,2017-12-30,2017-12-30 21:00:00,5,1
          this_run,transactions,2017-12-31,2017-12-31 11:00:00,5,1
          this_run,transactions,2018-01-31,2018-01-31 21:00:00,5,5
    expect:
      format: csv
      rows: |
        period,as_of,lookback_start,outcome_start,outcome_end,data_complete_through
        main,2017-07-01,2017-06-11,2017-07-11,2017-07-16,2017-12-30
        placebo,2017-06-16,2017-05-27,2017-06-26,2017-07-01,2017-12-30

  - name: stray_dates_do_not_lengthen_the_log
    model: liftmart_windows
    given:
      - *plan
      - input: ref('liftmart_days')
        format: csv
        rows: |
          run_id,source_name,occurred_on,last_at,n_rows,n_left_out
          this_run,transactions,1970-01-01,1970-01-01 00:00:00,500,0
          this_run,transactions,2017-01-09,2017-01-09 21:00:00,1,0
          this_run,transactions,2017-06-01,2017-06-01 21:00:00,900,0
          this_run,transactions,2017-07-12,2017-07-12 21:00:00,900,0
          this_run,transactions,2017-07-13,2017-07-13 21:00:00,900,0
          this_run,transactions,2017-07-21,2017-07-21 21:00:00,2,0
          this_run,transactions,2099-12-31,2099-12-31 21:00:00,500,0
    expect:
      format: csv
      rows: |
        period,data_start,data_complete_through
        main,2017-06-01,2017-07-13
        placebo,2017-06-01,2017-07-13

  - name: known_means_before_as_of_and_active_means_a_purchase_in_the_window
    model: liftmart_population
    given:
      - *plan
      - &windows
        input: ref('liftmart_windows')
        format: csv
        rows: |
          run_id,period,as_of,lookback_days,lookback_start,outcome_start,outcome_end
          this_run,main,2017-07-01,20,2017-06-11,2017-07-11,2017-07-16
      - input: ref('liftmart_stg_transactions')
        format: csv
        rows: |
          customer_id,occurred_on,amount,order_key,is_usable
          regular,2017-06-30,1,a,true
          regular,2017-07-01,1,b,true
          regular,2017-07-10,1,c,true
          regular,2017-07-10,1,c,true
          regular,2017-07-11,1,d,true
          returner,2017-06-30,1,e,true
          returner,2017-07-05,-1,f,true
          newcomer,2017-07-01,1,g,true
      - {input: ref('liftmart_stg_events'), rows: []}
      - {input: ref('liftmart_stg_customers'), rows: []}
      - {input: ref('liftmart_stg_populations'), rows: []}
    expect:
      format: csv
      rows: |
        customer_id,window_orders,window_lines,left_out
        regular,2,3,
        returner,0,0,
        newcomer,1,1,new

  - name: an_id_that_guests_share_is_left_out_but_a_keen_buyer_is_not
    model: liftmart_population
    given:
      - *plan
      - *windows
      - input: ref('liftmart_stg_transactions')
        format: sql
        rows: |
          select
            who as customer_id, date '2017-06-01' as occurred_on, 1 as amount, true as is_usable,
            string(explode_order) as order_key
          from (
            select string(id) as who, 4 as n from range(1, 61)
            union all values ('keen', 60), ('till 7', 90), ('Guest', 25)
          ) lateral view explode(sequence(1, n)) as explode_order
      - {input: ref('liftmart_stg_events'), rows: []}
      - {input: ref('liftmart_stg_customers'), rows: []}
      - {input: ref('liftmart_stg_populations'), rows: []}
    expect:
      format: sql
      rows: |
        select
          'main' as period, who as customer_id, n as n_orders, n as n_lines, 0 as window_orders,
          0 as window_lines, left_out
        from (
          select string(id) as who, 4 as n, string(null) as left_out from range(1, 61)
          union all values ('keen', 60, null), ('till 7', 90, 'shared'), ('Guest', 25, 'shared')
        )

  - name: a_fee_is_not_shopping_but_what_is_bought_with_it_is
    model: liftmart_activity
    given:
      - *windows
      - input: ref('liftmart_actions')
        format: csv
        rows: |
          run_id,action,n_takers
          this_run,joined,10
      - input: ref('liftmart_takings')
        format: sql
        rows: |
          select
            'this_run' as run_id, 'joined' as action, string(id) as customer_id, true as is_event,
            true as in_window, 2 as acted_on, string(null) as left_out
          from range(10)
      - input: ref('liftmart_population')
        format: sql
        rows: |
          select
            'this_run' as run_id, 'main' as period, string(id) as customer_id, 1 as window_orders,
            string(null) as left_out
          from range(40)
      - input: ref('liftmart_stg_transactions')
        format: sql
        rows: |
          select
            string(id % 40) as customer_id, if(id < 40, 5d, 20d) as amount, 'Food' as category,
            date_add(date '2017-07-03', int(id div 40)) as occurred_on, true as is_usable,
            string(null) as product_id
          from range(50)
    expect:
      format: sql
      rows: |
        select
          string(id) as customer_id,
          array(named_struct('days_in', 2, 'n_lines', 1l, 'spend', 5d)) as sales
        from range(40)

  - name: the_action_window_includes_as_of_and_excludes_its_end
    model: liftmart_takings
    given:
      - *plan
      - *windows
      - input: ref('liftmart_population')
        format: csv
        rows: |
          run_id,period,customer_id,window_orders
          this_run,main,before,0
          this_run,main,first_day,0
          this_run,main,last_day,0
          this_run,main,after,0
      - {input: ref('liftmart_stg_transactions'), rows: []}
      - input: ref('liftmart_stg_events')
        format: csv
        rows: |
          customer_id,occurred_on,event_name,is_usable
          before,2017-06-30,joined,true
          first_day,2017-07-01,joined,true
          last_day,2017-07-10,joined,true
          after,2017-07-11,joined,true
    expect:
      format: csv
      rows: |
        customer_id,is_eligible,in_window,after_window,acted_on
        before,false,false,false,
        first_day,true,true,false,0
        last_day,true,true,false,9
        after,true,false,true,

  - name: the_outcome_starts_when_the_action_window_ends
    model: liftmart_outcomes
    given:
      - *plan
      - *windows
      - input: ref('liftmart_stg_transactions')
        format: csv
        rows: |
          customer_id,occurred_on,amount,profit,order_key,is_usable
          a,2017-07-10,1,1,a,true
          a,2017-07-11,20,2,b,true
          a,2017-07-12,-5,-1,c,true
          a,2017-07-15,300,3,d,true
          a,2017-07-16,4000,4,e,true
      - {input: ref('liftmart_population'), rows: []}
    expect:
      format: sql
      rows: |
        select
          'main' as period, 'a' as customer_id,
          map('spend_5d', 315d, 'orders_5d', 2d, 'profit_5d', 4d) as outcomes,
          cast(map() as map<string, double>) as carried

  - name: a_refund_counts_only_if_its_purchase_does_and_an_instalment_is_noted
    model: liftmart_outcomes
    given:
      - *plan
      - *windows
      - input: ref('liftmart_stg_transactions')
        format: csv
        rows: |
          customer_id,occurred_on,amount,category,order_id,order_key,is_usable
          a,2017-07-02,6000,sofa,a,a,true
          a,2017-07-03,70,,b,b,true
          a,2017-07-04,20,food,c,c,true
          a,2017-07-11,30,food,d,d,true
          a,2017-07-12,-3000,sofa,e,e,true
          a,2017-07-12,-70,refund,f,f,true
          a,2017-07-13,-20,food,g,g,true
          a,2017-07-14,-4,food,h,h,true
          a,2017-07-14,-4,food,h,h,true
          a,2017-07-15,-0.5,goodwill,i,i,true
          a,2017-07-15,900,instalment,a,a,true
      - {input: ref('liftmart_population'), rows: []}
    expect:
      format: sql
      rows: |
        select
          'main' as period, 'a' as customer_id,
          map('spend_5d', 921.5d, 'orders_5d', 2d, 'profit_5d', 0d) as outcomes,
          map('spend_5d', 900d, 'profit_5d', 0d) as carried

  - name: history_ends_the_day_before_as_of
    model: liftmart_purchase_history
    given:
      - *windows
      - input: ref('liftmart_stg_transactions')
        format: csv
        rows: |
          customer_id,occurred_on,amount,order_key,is_usable
          a,2017-06-10,10000,a,true
          a,2017-06-11,1000,b,true
          a,2017-06-23,100,c,true
          a,2017-06-24,10,d,true
          a,2017-06-30,-2,e,true
          a,2017-07-01,99999,f,true
    expect:
      format: sql
      rows: |
        select 'main' as period, 'a' as customer_id, array(
          ('spend_7d', 8d), ('returns_7d', 2d), ('lines_7d', 1d), ('orders_7d', 1d),
          ('spend_lookback', 1108d), ('returns_lookback', 2d), ('lines_lookback', 3d),
          ('orders_lookback', 3d), ('spend_trend', -892d), ('spend_per_order', 369.333333d),
          ('recency_days', 7d), ('tenure_days', 21d)
        ) as entries

# as_of is 1 July. The action window is 1 to 10 July, and the outcome window 11 to 15 July.
unit_tests:
  - name: known_means_seen_before_as_of
    model: liftmart_population
    given:
      - &plan
        input: ref('liftmart_plan')
        format: sql
        rows: |
          select
            'this_run' as run_id, string(null) as population, 0 as n_made_up,
            array(named_struct(
              'position', 0, 'purchase_column', string(null), 'value', 'joined', 'name', 'joined',
              'prefix', '', 'occurrence', 'first', 'counts_from_action', false,
              'dose_column', string(null)
            )) as actions,
            transform(array('spend', 'orders', 'profit'), name -> named_struct(
              'measure', name, 'source', 'transactions', 'purchase_column', string(null),
              'value', string(null)
            )) as measures
      - &windows
        input: ref('liftmart_windows')
        format: sql
        rows: |
          select
            'this_run' as run_id, 'main' as period, 0 as window_number, 'regular' as schedule,
            array('') as actions, date '2017-07-01' as as_of, 20 as lookback_days,
            date '2017-06-11' as lookback_start, date '2017-06-11' as curve_start,
            date '2017-07-11' as action_end, date '2017-07-11' as outcome_start,
            date '2017-07-16' as outcome_end, array(5) as horizon_days, int(null) as days_seen,
            date '2017-01-01' as data_start, date '2017-12-31' as data_complete_through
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
        customer_id,first_seen,n_orders,n_lines,left_out
        regular,2017-06-30,3,4,
        returner,2017-06-30,1,1,
        newcomer,2017-07-01,1,1,new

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
            timestamp '2017-06-01' as occurred_at,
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
          'main' as period, who as customer_id, date '2017-06-01' as first_seen, n as n_orders,
          n as n_lines, left_out,
          cast(array() as array<struct<bought_on: date, bought_at: timestamp, n_lines: bigint>>) as orders
        from (
          select string(id) as who, 4 as n, string(null) as left_out from range(1, 61)
          union all values ('keen', 60, null), ('till 7', 90, 'shared'), ('Guest', 25, 'shared')
        )

  - name: a_fee_is_an_own_line_but_what_is_bought_with_it_is_not
    model: liftmart_own_lines
    given:
      - *windows
      - input: ref('liftmart_actions')
        format: csv
        rows: |
          run_id,taken_as,n_takers,n_new_takers_left_out,is_purchase,counts_from_action
          this_run,joined,10,0,false,false
      - input: ref('liftmart_takings')
        format: sql
        rows: |
          select
            'this_run' as run_id, 'joined' as action, string(id) as customer_id, true as is_event,
            0 as window_number, date '2017-07-03' as occurred_on
          from range(10)
      - input: ref('liftmart_population')
        format: sql
        rows: |
          select
            'this_run' as run_id, 'main' as period, string(id) as customer_id, array(1) as orders,
            1 as n_lines, string(null) as left_out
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
      rows: select sort_array(array(xxhash64(3, 20d), xxhash64(4, 20d, 'Food'))) as marks, marks as one_offs

  - name: the_action_window_includes_as_of_and_excludes_its_end
    model: liftmart_takings
    given:
      - *plan
      - *windows
      - input: ref('liftmart_population')
        format: sql
        rows: |
          select
            'this_run' as run_id, 'main' as period, string(null) as left_out,
            date '2017-01-01' as first_seen,
            array(named_struct(
              'bought_on', date '2017-07-10', 'bought_at', timestamp '2017-07-10', 'n_lines', 1l
            )) as orders,
            explode(array('before', 'first_day', 'last_day', 'after')) as customer_id
      - {input: ref('liftmart_stg_transactions'), rows: []}
      - input: ref('liftmart_stg_events')
        format: csv
        rows: |
          customer_id,occurred_on,event_name,is_usable
          before,2017-06-30,joined,true
          before,2017-07-02,joined,true
          first_day,2017-07-01,joined,true
          last_day,2017-07-10,joined,true
          after,2017-07-11,joined,true
    expect:
      format: csv
      rows: |
        customer_id,occurred_on,window_number,at_the_till
        before,2017-06-30,,false
        first_day,2017-07-01,0,false
        last_day,2017-07-10,0,true
        after,2017-07-11,,false

  - name: a_refund_goes_with_its_purchase_and_an_instalment_with_its_order
    model: liftmart_flows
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
          a,2017-07-16,4000,late,j,j,true
      - {input: ref('liftmart_days'), rows: [{run_id: this_run, n_negative: 6}]}
      - {input: ref('liftmart_own_lines'), format: sql, rows: "select 'this_run' as run_id, array(1l) as one_offs"}
      - {input: ref('liftmart_population'), rows: []}
      - {input: ref('liftmart_actions'), rows: []}
      - {input: ref('liftmart_takings'), rows: []}
      - {input: ref('liftmart_stg_events'), rows: []}
      - {input: ref('liftmart_stg_measures'), rows: []}
    expect:
      format: sql
      rows: |
        select 'a' as customer_id, sort_array(collect_list(named_struct(
          'measure', measure, 'occurred_on', make_date(2017, 7, day),
          'origin', make_date(2017, 7, origin), 'is_refund', value < 0, 'is_own', false,
          'value', double(value)
        ))) as flows
        from values
          ('orders', 2, 2, 1), ('orders', 3, 3, 1), ('orders', 4, 4, 1), ('orders', 11, 11, 1),
          ('spend', 2, 2, 6000), ('spend', 3, 3, 70), ('spend', 4, 4, 20), ('spend', 11, 11, 30),
          ('spend', 12, 2, -3000), ('spend', 12, 3, -70), ('spend', 13, 4, -20),
          ('spend', 14, 11, -8), ('spend', 15, 15, -0.5), ('spend', 15, 2, 900)
          as (measure, day, origin, value)

  - name: the_outcome_starts_when_the_action_window_ends_and_has_none_of_its_refunds
    model: liftmart_outcomes
    given:
      - *windows
      - input: ref('liftmart_cohort')
        format: sql
        rows: |
          select
            'this_run' as run_id, 'main' as period, 0 as window_number, customer_id,
            collect_list((measure, day, origin, value < 0, false, double(value) as value)) as flows
          from values
            ('a', 'spend', 9, 9, 1), ('a', 'spend', 10, 10, 20), ('a', 'spend', 11, 10, -5),
            ('a', 'spend', 11, 9, -1), ('a', 'spend', 14, 1, 900), ('a', 'spend', 15, 15, 4000),
            ('early', 'orders', 12, 12, 1), ('late', 'orders', 13, 13, 1)
            as (customer_id, measure, day, origin, value)
          group by customer_id
    expect:
      format: sql
      rows: |
        select 'main' as period, 0 as window_number, * from values
          ('a', map('spend_5d', 915d), map('spend_5d', 900d)),
          ('early', map('orders_5d', 1d), map()),
          ('late', map('orders_5d', 1d, 'retained_5d', 1d), map())
          as (customer_id, outcomes, carried)

  - name: history_ends_the_day_before_as_of
    model: liftmart_purchase_history
    given:
      - *windows
      - {input: ref('liftmart_cohort'), rows: [{run_id: this_run, period: main, window_number: 0, customer_id: a}]}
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
        select 'main' as period, 0 as window_number, 'a' as customer_id, array(
          ('spend_7d', 8d), ('returns_7d', 2d), ('lines_7d', 1d), ('orders_7d', 1d),
          ('spend_lookback', 1108d), ('returns_lookback', 2d), ('lines_lookback', 3d),
          ('orders_lookback', 3d), ('spend_trend', -892d), ('spend_per_order', 369.333333d),
          ('recency_days', 7d), ('tenure_days', 21d)
        ) as entries

sources:
  - name: logs
    schema: "{{ target.schema }}"
    tables:
      - name: prediction_log
        description: One row for each customer, model version and day on which it scored them.
        data_tests:
          - liftmart.unique_key:
              arguments: {columns: [customer_id, model_version, day]}
        columns:
          - name: customer_id
            data_tests: [liftmart.null_keys]
          - name: day
            data_tests: [liftmart.daily_volume]
          - name: score
            data_tests:
              - liftmart.score_range
              - liftmart.dominant_score
              - liftmart.psi:
                  arguments: {reference: "ref('scores_on_the_first_day')"}
      - name: assignments
        description: One row for each customer in the experiment, with the model that they were to get.
        columns:
          - name: customer_id
            data_tests: [unique, not_null]
      - name: revenue
        description: One row for each order.

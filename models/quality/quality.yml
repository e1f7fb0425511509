# `stores` has the columns of a model's table, which can then be made without planning its SQL.
models:
  - name: liftmart_log_measures
    description: Nulls, failed casts, repeats and returns in the raw logs, and conflicts in customers.
    config:
      meta:
        stores: >-
          check_name string, subject string, observed double, message string
  - name: liftmart_calendar_measures
    description: Gaps, swings in volume and lateness of the transactions.
    config:
      meta:
        stores: >-
          check_name string, subject string, observed double, message string
  - name: liftmart_lateness
    description: How late the transactions are now. A feed that stops makes no new run, so each build reads this.
  - name: liftmart_id_measures
    description: Ids that the events, the customers and a population share with the transactions.
    config:
      meta:
        stores: >-
          check_name string, subject string, observed double, message string
  - name: liftmart_unit_measures
    description: Duplicate ids, missing values, scores and drift in the table that is fitted.
    config:
      meta:
        stores: >-
          check_name string, subject string, observed double, message string
  - name: liftmart_check_results
    description: Every measure against its thresholds.
    config:
      meta:
        stores: >-
          check_name string, subject string, observed double, threshold double, status string,
          is_blocking boolean, message string
  - name: liftmart_gate
    description: Whether a run is blocked. No dbt test is involved, so it holds under `dbt run` alone.
    config:
      meta:
        stores: >-
          is_blocked boolean, reason string

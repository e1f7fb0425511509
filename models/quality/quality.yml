models:
  - name: liftmart_log_measures
    description: Nulls, failed casts, repeats and returns in the raw logs, and conflicts in customers.
  - name: liftmart_calendar_measures
    description: Gaps, swings in volume and lateness of the transactions.
  - name: liftmart_lateness
    description: How late the transactions are now. A feed that stops makes no new run, so each build reads this.
  - name: liftmart_id_measures
    description: Ids that the events, the customers and a population share with the transactions.
  - name: liftmart_unit_measures
    description: Duplicate ids, missing values, scores and drift in the table that is fitted.
  - name: liftmart_check_results
    description: Every measure against its thresholds.
  - name: liftmart_gate
    description: Whether a run is blocked. No dbt test is involved, so it holds under `dbt run` alone.

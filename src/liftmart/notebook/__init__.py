"""`liftmart.estimate`: a table spec on a DataFrame, without dbt."""

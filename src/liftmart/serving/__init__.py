"""`liftmart serve`: one Spark process for BI tools and for dbt."""

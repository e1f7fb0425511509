"""The evidence beside each estimate, and the status that it earns. No Spark, no dbt."""

"""The models behind the estimates: propensity, outcome, and effect scores. No Spark, no dbt."""

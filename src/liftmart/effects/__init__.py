"""The estimators: from predictions to effects and intervals. No Spark, no dbt."""

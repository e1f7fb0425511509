"""Packed blocks of customers, and shared passes over them. NumPy only: no Spark, no dbt."""

# dbt asks an adapter for the version of dbt that it goes with.
version = "1.12.0"

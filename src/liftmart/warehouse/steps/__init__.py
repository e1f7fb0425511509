"""What each dbt Python model does for one run. Their frames hold its rows only."""

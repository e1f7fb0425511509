"""The warehouse: its Spark session, its tables, and the life of a run from plan to ledger."""

"""From a table with one row per customer to packed blocks."""

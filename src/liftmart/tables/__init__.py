"""From a table with one row per customer to the arrays of a block, on any engine."""

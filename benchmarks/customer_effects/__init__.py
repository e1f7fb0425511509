"""Effects for each customer, and the lists that are made from them, beside other libraries."""

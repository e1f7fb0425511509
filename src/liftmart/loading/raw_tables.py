"""The raw tables that event specs read."""

REQUIRED_COLUMNS = {
    "transactions": ("customer_id", "occurred_at", "amount"),
    "events": ("customer_id", "occurred_at", "event_name"),
    "customers": ("customer_id",),
}
COLUMN_KINDS = {
    "customer_id": "id",
    "order_id": "id",
    "product_id": "id",
    "category": "text",
    "event_name": "text",
    "occurred_at": "time",
    "valid_from": "time",
    "amount": "number",
    "profit": "number",
}

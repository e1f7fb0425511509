"""A stand-in for dbt's adapter."""


def liftmart() -> dict[str, list[str]]:
    return {"purchase_columns": []}

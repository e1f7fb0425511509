"""The life of a run: planned, built step by step, published, and pruned."""

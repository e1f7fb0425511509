"""Whole shops with known effects, each with one habit of ordinary business data."""

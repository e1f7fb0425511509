"""Specs: their keys, how they are read, and the learners they may name."""

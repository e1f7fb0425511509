"""Predicted customer attributes: a label for everyone, from the few whose label is known."""

"""Differences in differences, instruments and doses, beside diff-diff and DoubleML."""

"""Reads files as people save them, and loads them as raw tables."""

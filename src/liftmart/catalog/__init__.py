"""The tables of one schema, and how they are written so that a kill loses nothing."""

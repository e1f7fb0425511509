"""The engine for a table that is already in this process's memory."""

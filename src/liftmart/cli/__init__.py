"""The `liftmart` command."""

"""Starting, finding and stopping the Spark that a command uses."""

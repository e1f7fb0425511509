"""One folder for each way to find a cause. None imports another."""

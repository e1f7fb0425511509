"""Where blocks live, and how a function runs over them."""

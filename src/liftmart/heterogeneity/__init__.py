"""An effect for each customer, and the evidence that effects differ."""

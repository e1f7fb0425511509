"""`liftmart report`: the marts as one HTML file."""

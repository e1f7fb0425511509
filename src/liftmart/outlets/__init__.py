"""The places outside the warehouse that a profile has the marts copied to."""

"""Runs the mathematics over blocks on Spark. DataFrame API only, so Spark Connect works."""

"""The engine for Spark. DataFrame API only, so Spark Connect works."""

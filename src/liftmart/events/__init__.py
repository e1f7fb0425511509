"""From the features that the SQL models made of the raw logs to a study."""

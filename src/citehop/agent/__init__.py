"""Assembly of the parts from settings."""

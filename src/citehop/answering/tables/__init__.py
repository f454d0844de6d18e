"""Questions that ask for a value from a table: reading them as a typed query, and giving its result."""

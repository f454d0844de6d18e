"""The built-in engine: SQLite as the source of truth, with derived keyword and vector files."""

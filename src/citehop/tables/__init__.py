"""Rows in columns, from records or from a table in a document, and the one query that runs over them."""

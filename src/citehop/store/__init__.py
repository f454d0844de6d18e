"""Durable records: runs, the write ledger and hand-offs."""

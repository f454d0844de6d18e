"""Durable records of runs."""

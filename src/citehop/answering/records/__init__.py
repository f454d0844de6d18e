"""Answers that are records which meet a request."""

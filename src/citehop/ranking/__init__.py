"""Fitted models over features of passage text. They know nothing of any engine."""

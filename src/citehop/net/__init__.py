"""Calls to outside services: bounded in time and size, with credentials that stay here."""

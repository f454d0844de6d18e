"""A hosted help centre, read from its sitemap or from a list of addresses."""

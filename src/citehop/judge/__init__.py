"""Whether the evidence is enough, whether an answer stands on it, and how sure that is."""

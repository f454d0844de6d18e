"""Whether each claim of a draft stands on the evidence, whoever wrote it."""

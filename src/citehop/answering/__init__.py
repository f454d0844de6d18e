"""Finding the part of the evidence that answers one question."""

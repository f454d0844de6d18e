"""The loop that validates and runs a planner's moves."""

"""What a planner can call."""

"""The planner that drives a chat model."""

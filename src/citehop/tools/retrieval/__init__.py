"""The tools through which planners reach the engines."""

"""Planners propose moves. They run nothing and certify nothing."""

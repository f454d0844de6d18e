"""The planner that needs no LLM."""

from citehop.planners.builtin.planner import BuiltinPlanner

__all__ = ["BuiltinPlanner"]

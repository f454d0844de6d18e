"""Each limit in docs/limits.md, at its edge and just past it, under a cap on memory and time.

    python -m benchmarks.limits [WORD...]

Words choose limits by name. Planners and models are scripted, indexes are keyword-only, and services are on loopback.
"""

from . import asking, files, runs, server, sites, tools
from .register import LIMITS

__all__ = ["LIMITS", "asking", "files", "runs", "server", "sites", "tools"]

"""The planner that works through a model's own tool calling."""

from evosmith_plugins.planners.native.planner import Native

__all__ = ["Native"]

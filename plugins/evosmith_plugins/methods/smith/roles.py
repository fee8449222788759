"""The planner and the developer, as the parts that write for them see them."""

from evosmith import AgentContext, traits


def is_small(ctx: AgentContext, role: str) -> bool:
    """Whether the model that has `role` in an attempt takes short prompts."""
    return traits(ctx.config.models.get(role) or ctx.model("agent")).prompts == "short"

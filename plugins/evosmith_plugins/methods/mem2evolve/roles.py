"""Who is asked during an attempt. Each role can have a model of its own."""

from evosmith import AgentContext, traits


def recruiter(ctx: AgentContext) -> str:
    """The role that writes experts. The planner does, unless the config gives `recruiter` a model."""
    return "recruiter" if "recruiter" in ctx.config.models else "planner"


def is_small(ctx: AgentContext, role: str) -> bool:
    """Whether the model that has `role` in an attempt takes short prompts."""
    return traits(ctx.config.models.get(role) or ctx.model("agent")).prompts == "short"

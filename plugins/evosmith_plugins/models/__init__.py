"""Models: any provider through LiteLLM, an OpenAI-compatible server, an embedded one, and a scripted one for tests."""

from evosmith import Offer, hookimpl


@hookimpl
def evosmith_models() -> Offer:
    from evosmith.testing import Scripted
    from evosmith_plugins.models.absent import Absent
    from evosmith_plugins.models.compatible import OpenAI
    from evosmith_plugins.models.local import Local
    from evosmith_plugins.models.provider import LiteLLM

    return {"litellm": LiteLLM, "local": Local, "none": Absent, "openai": OpenAI, "scripted": Scripted}

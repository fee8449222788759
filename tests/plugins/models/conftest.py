import os
from types import SimpleNamespace

import pytest

from support import need

PROVIDERS = ("ANTHROPIC", "AZURE", "DEEPSEEK", "GEMINI", "GOOGLE", "GROQ", "OLLAMA", "OPENAI", "OPENROUTER")


@pytest.fixture(autouse=True)
def no_real_provider(monkeypatch):
    """Whatever keys and addresses this machine has, no test uses them."""
    for variable in [variable for variable in os.environ if variable.startswith(PROVIDERS)]:
        monkeypatch.delenv(variable)


@pytest.fixture(params=["litellm", "openai"])
def use(request):
    return request.param


@pytest.fixture
def ollama(monkeypatch):
    """A real Ollama, as `.ci/serve-ollama` starts one."""
    url, model = os.environ.get("EVOSMITH_TEST_OLLAMA"), os.environ.get("EVOSMITH_TEST_OLLAMA_MODEL")
    need(url and model, "set EVOSMITH_TEST_OLLAMA to an Ollama's URL, and EVOSMITH_TEST_OLLAMA_MODEL to its model")
    monkeypatch.setenv("OLLAMA_API_BASE", url)  # Or LiteLLM may look the model up at Ollama's default port.
    return SimpleNamespace(url=url, model=model)

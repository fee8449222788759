"""What dense and sparse sentence-transformers models have in common."""

from typing import Any

from evosmith import ConfigError

# A model keeps its name when it is trained again, so it is also known by what it makes of this text.
PROBE = "Which of these 3 tools finds tomorrow's weather, and what does it cost?"


def load(cls: Any, name: str, role: str) -> Any:
    import transformers

    transformers.logging.disable_progress_bar()
    try:
        return cls(name)
    except (OSError, ValueError) as error:
        raise ConfigError(
            f"The {role} {name!r} cannot be loaded. Check that it is a model's folder, or its name on the "
            f"Hugging Face hub.\n{error}"
        ) from None


def encodable(text: str) -> str:
    """Models and programs can emit lone surrogates, which tokenizers and Java refuse."""
    return text.encode(errors="replace").decode()

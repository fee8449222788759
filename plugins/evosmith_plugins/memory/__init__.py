"""Memories, which rank a library's assets, and the selector that chooses from the ranking."""

from evosmith import Kind, Offer, hookimpl


@hookimpl
def evosmith_kinds() -> list[Kind]:
    from evosmith_kit import Embedder
    from evosmith_kit.kinds import evosmith_embedders
    from evosmith_plugins.memory import embedders

    return [Kind("embedder", Embedder, evosmith_embedders, (embedders.gives_one_vector_a_text_all_of_one_length,))]


@hookimpl(specname="evosmith_embedders")
def offer_embedders() -> Offer:
    from evosmith_plugins.memory.embedders import LiteLLMEmbedder, SentenceTransformers
    from evosmith_plugins.memory.onnx import Onnx

    return {"onnx": Onnx, "sentence_transformers": SentenceTransformers, "litellm": LiteLLMEmbedder}


@hookimpl
def evosmith_memories() -> Offer:
    from evosmith_plugins.memory.dense import Dense
    from evosmith_plugins.memory.fusion import Fusion
    from evosmith_plugins.memory.keyword import Keyword

    return {"keyword": Keyword, "dense": Dense, "fusion": Fusion}


@hookimpl
def evosmith_selectors() -> Offer:
    from evosmith_plugins.memory.nearest import Nearest

    return {"nearest": Nearest}

from importlib.util import find_spec

import pytest

from evosmith import ConfigError
from evosmith_plugins.memory.lucene.java import java_home
from support import need


@pytest.fixture(scope="session")
def java():
    need(find_spec("pyserini"), "the pyserini extra is not installed")
    try:
        java_home()
    except ConfigError as refusal:
        reason = str(refusal).splitlines()[0]
    else:
        return
    need(False, reason)


@pytest.fixture(scope="session")
def models():
    need(find_spec("sentence_transformers"), "the local extra is not installed")


@pytest.fixture
def tiny_model(models, tmp_path):
    """Saves a BERT with random weights that knows a few words, always to the same folder, and gives its path."""

    def save(seed, architecture="BertForMaskedLM"):
        import torch
        import transformers

        words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "rain", "money", "city", "euros", "round", "convert"]
        sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
        config = transformers.BertConfig(vocab_size=len(words), initializer_range=1.0, **sizes)
        with torch.random.fork_rng():
            torch.manual_seed(seed)
            getattr(transformers, architecture)(config).save_pretrained(tmp_path / "model")
        transformers.BertTokenizer({word: n for n, word in enumerate(words)}).save_pretrained(tmp_path / "model")
        return str(tmp_path / "model")

    return save

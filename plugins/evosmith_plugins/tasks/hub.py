"""A Hugging Face data set as rows."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from attrs import field, frozen, validators

from evosmith import ConfigError, nearest
from evosmith_plugins.extras import require_extra
from evosmith_plugins.tasks.cells import Row
from evosmith_plugins.tasks.splits import split_named


@frozen
class HuggingFace:
    """A data set by its name on the hub, or its folder. The first `rows` of each split are read.

    With `split`, that one alone is divided. Otherwise the data set's own train, validation and test splits stand.
    """

    name: str
    subset: str | None = None
    split: str | None = None
    revision: str | None = None
    rows: int = field(default=10_000, validator=validators.ge(1))

    def read(self) -> Iterator[tuple[str | None, list[Row]]]:
        """Each split's rows, with which of ours it is."""
        require_extra("huggingface", ("datasets",), "A Hugging Face data set")
        import datasets

        try:
            found: Any = datasets.load_dataset(self.name, self.subset, revision=self.revision, streaming=True)
            names = [self.split] if self.split else [name for name in found if split_named(name) or len(found) == 1]
            if not names or not set(names) <= set(found):
                raise ConfigError(f"tasks.huggingface.split: name one of its splits. {nearest(str(self.split), found)}")
            for name in names:
                rows = enumerate(islice(found[name], self.rows), 1)
                yield (
                    split_named(name) if len(names) > 1 else None,
                    [(f"{self.name}, {name} row {n}", r) for n, r in rows],
                )
        except ConfigError:
            raise
        except Exception as error:  # The hub's client, Arrow and the data set's builder each have their own.
            raise ConfigError(
                f"tasks.huggingface: {self.name} cannot be loaded: {error}\nCheck its name, its subset and the network."
            ) from None

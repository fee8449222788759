"""Which column holds what."""

import re
import unicodedata
from collections.abc import Iterable

from attrs import asdict, frozen

from evosmith import ConfigError, nearest

# For each field, the names that surely mean it, then names that mean it only if none of those is there.
USUAL: dict[str, tuple[tuple[str, ...], ...]] = {
    "prompt": (("prompt", "question", "problem", "query", "instruction", "input"), ("task", "text", "q")),
    "reference": (
        ("reference", "answer", "target", "expected", "gold", "ground_truth", "final_answer"),
        ("expected_answer", "expected_output", "reference_answer", "correct_answer", "gold_answer"),
        ("output", "label", "solution", "canonical_solution", "result", "response", "a"),
    ),
    "id": (("id", "task_id", "question_id"), ("uid", "qid")),
    "category": (("category",), ("family",), ("type",), ("subject",), ("topic",)),
    "split": (("split",),),
    "files": (("files", "file", "file_name", "filename", "attachments", "attachment"),),
}


def plain(name: object) -> str:
    """`Final Answer`, `final-answer` and `finalAnswer` are one name."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", str(name)))
    return "_".join(re.findall(r"[^\W_]+", spaced.casefold()))


def is_usual(name: str, field: str) -> bool:
    return any(_among(name, names) for names in USUAL[field])


def _among(name: str, names: tuple[str, ...]) -> bool:
    return plain(name) in names or plain(name).removesuffix("s") in names


@frozen
class Columns:
    """Columns by name, for where the usual names do not find them. An empty name means there is none."""

    prompt: str | None = None
    reference: str | None = None
    id: str | None = None
    category: str | None = None
    split: str | None = None
    files: str | None = None

    def recognises(self, name: str) -> bool:
        named = {plain(column) for column in asdict(self).values() if column}
        return plain(name) in named or any(is_usual(name, field) for field in USUAL)

    def locate(self, header: Iterable[str], where: str) -> dict[str, str]:
        """The column of each field that has one."""
        names, given, found = list(header), asdict(self), {}
        for field, wanted in given.items():
            if wanted:
                matches = [name for name in names if name == wanted] or [n for n in names if plain(n) == plain(wanted)]
                if not matches:
                    raise ConfigError(
                        f"tasks.columns.{field}: {where} has no column {wanted!r}. {nearest(wanted, names)}"
                    )
                found[field] = matches[0]
        for field in (field for field, wanted in given.items() if wanted is None):
            free = [name for name in names if name not in found.values()]
            matches = next(filter(None, ([n for n in free if _among(n, usual)] for usual in USUAL[field])), [])
            if len(matches) > 1 and field in ("prompt", "reference"):
                raise ConfigError(
                    f"{where}: the {field} could be in {' or '.join(map(repr, matches))}. "
                    f"Say which: --set 'tasks.columns.{field}={matches[0]}'"
                )
            if matches:
                found[field] = matches[0]
        if "prompt" not in found and self.prompt != "":
            raise ConfigError(
                f"{where}: no column holds the prompt. Its columns are {', '.join(map(repr, names[:20]))}. "
                "Name one `question`, or say which it is: --set tasks.columns.prompt=NAME"
            )
        return found

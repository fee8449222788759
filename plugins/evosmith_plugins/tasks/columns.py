"""Which column holds what."""

import json
import re
import shlex
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from attrs import asdict, frozen

from evosmith import ConfigError, nearest

Names = tuple[str, ...]

PROMPTS = ("prompt", "question", "problem", "query", "instruction", "input")
CHATS = ("messages", "conversation", "chat")
HISTORIES = ("history", "chat_history")
SYSTEMS = ("system", "system_prompt", "system_message")
CHOICES = ("choices", "options", "endings", "answer_choices", "answer_options", "candidates")
TESTS = ("test_list", "tests", "test_cases", "unit_tests", "asserts")
TEST_SETUP = ("test_imports", "test_setup_code", "test_setup")

# The parts that stand around a question, in the order in which they are shown.
INSTRUCTIONS = ("instruction", "task_prefix", "prefix")
PASSAGES = ("context", "ctx", "passage", "paragraph", "article", "story", "body", "document", "background", "premise")
TABLES = ("pre_text", "table_title", "table", "post_text", "schema")
AFTER = ("input", "suffix")
LABELLED = ("constraints", "format", "answer_format", "output_format", "unit")

_ANSWERS = ("reference", "answer", "target", "expected", "gold", "ground_truth", "final_answer")
_LONG_ANSWERS = ("expected_answer", "expected_output", "reference_answer", "correct_answer", "gold_answer")
_OUTPUTS = ("output", "label", "solution", "canonical_solution", "result", "response", "a")
ANSWERS = (*_ANSWERS, *_LONG_ANSWERS, *_OUTPUTS)
"""No column with one of these names is passed on in a task's metadata, unless the template shows it."""
ANY_OF = ("ideal", "aliases", "accepted_answer", "acceptable_answer", "possible_answer", "golden_answer")
"""Columns whose lists hold several right answers."""
_KEYS = ("answer_key", "correct_option", "correct_choice", "right_answer", "gold_label", "reference_output")
_RARE = ("answer_idx", "answer_index", "correct", "completion", "common_answer", "answer_text", "expectedoutput")

# For each field, groups of names. A later group counts only if the file has none of the earlier ones.
USUAL: dict[str, tuple[Names, ...]] = {
    "prompt": (PROMPTS, ("task", "text", "q"), *((name,) for name in ("question_stem", "stem", "goal", "sentence"))),
    "reference": (
        _ANSWERS,
        _LONG_ANSWERS,
        *((name,) for name in (*ANY_OF, *_KEYS)),
        _OUTPUTS,
        *((name,) for name in (*TESTS, *_RARE)),
    ),
    "id": (("id", "task_id", "question_id"), ("uid", "qid")),
    "category": (("category",), ("family",), ("type",), ("subject",), ("topic",)),
    "split": (("split",),),
    "files": (("files", "file", "file_name", "filename", "attachments", "attachment"),),
}


@lru_cache(maxsize=4096)
def plain(name: str) -> str:
    """`Final Answer`, `final-answer` and `finalAnswer` are one name."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", str(name)))
    return "_".join(re.findall(r"[^\W_]+", spaced.casefold()))


@lru_cache(maxsize=4096)
def is_among(name: str, names: Names) -> bool:
    return plain(name) in names or plain(name).removesuffix("s") in names


@lru_cache(maxsize=4096)
def is_usual(name: str, field: str) -> bool:
    return any(is_among(name, names) for names in USUAL[field])


def named(header: Iterable[str], names: Names) -> list[str]:
    """The columns that have one of `names`, in the order of `names`."""
    columns = list(header)
    return [column for name in names for column in columns if is_among(column, (name,))]


def candidates(header: Iterable[str], field: str) -> list[list[str]]:
    """The columns that may hold `field`, in groups, the likeliest first."""
    columns = list(header)
    groups = [[column for column in columns if is_among(column, names)] for names in USUAL[field]]
    return [group for group in groups if group]


def setting(key: str, value: object) -> str:
    """The flag that gives a key under `tasks` this value, ready for a shell."""
    is_word = isinstance(value, str) and re.fullmatch(r"(?!(?:true|false|inf|nan)$)[A-Za-z_/][\w ./-]*(?<! )|", value)
    text = value if is_word else json.dumps(value, ensure_ascii=False)
    return f"--set {shlex.quote(f'tasks.{key}={text}')}"


@frozen
class Columns:
    """Columns by name, for where the usual names do not find them. An empty name means there is none."""

    prompt: str | None = None
    reference: str | None = None
    id: str | None = None
    category: str | None = None
    split: str | None = None
    files: str | None = None
    choices: str | None = None

    def recognises(self, name: str) -> bool:
        given = {plain(column) for column in asdict(self).values() if column}
        if plain(name) in given or is_among(name, CHATS + CHOICES + PASSAGES):
            return True
        return any(is_usual(name, field) for field in USUAL)

    def find(self, header: list[str], where: str) -> dict[str, str]:
        """The column of each field that the user has named one for."""
        found = {}
        for field, wanted in asdict(self).items():
            if not wanted:
                continue
            matches = [wanted] if wanted in header else [name for name in header if plain(name) == plain(wanted)]
            if not matches:
                raise ConfigError(f"tasks.columns.{field}: {where} has no column {wanted!r}. {nearest(wanted, header)}")
            found[field] = matches[0]
        return found

"""An attempt as the agent's own log tells it: its steps, their cost, the skills that it loaded, and how it ended."""

import logging
from collections import Counter
from collections.abc import Callable, Mapping
from pathlib import Path

from attrs import define, evolve, field

from evosmith import Asset, Step, Usage
from evosmith_plugins.planners.outside.home import is_plain_file
from evosmith_plugins.tasks.logs.conversation import Conversation, Spent, call_text, shortened

log = logging.getLogger("evosmith")

OPENING_LINES = 8


@define
class Account(Conversation):
    """Takes a whole log as one attempt. A reply is a `model` step, and each of its tool calls a `code` step.

    `skills` are those on offer, by their folders' names. A step keeps `chars` characters.
    """

    chars: int = 16_000
    skills: Mapping[str, Asset] = field(factory=dict)
    answer: str | None = None
    error: str | None = None
    fault: str | None = None
    _steps: list[Step] = field(factory=list)
    _reply: int | None = None  # The step of the latest reply.
    _is_replying: bool = False
    _pending: dict[str, tuple[int, str]] = field(factory=dict)  # For a call's id: its step, and any skill it asks for.
    _charged: dict[object, int] = field(factory=dict)
    _spent: dict[int, Spent] = field(factory=dict)
    _in_all: Spent | None = None
    _loaded: set[str] = field(factory=set)
    _marks: dict[str, list[str]] = field(init=False)
    _seen: set[str] = field(factory=set)

    def __attrs_post_init__(self) -> None:
        self._marks = _marks_of(self.skills)

    @classmethod
    def read(cls, path: Path, root: Path, chars: int, skills: Mapping[str, Asset]) -> "Account":
        """`path` is a log, or a folder whose first log is the agent's and whose others are its sub-agents'.

        Nothing outside `root` is read.
        """
        from evosmith_plugins.tasks.logs.files import files_in
        from evosmith_plugins.tasks.logs.reading import read_records

        left_out = Counter[str]()
        account = cls(lambda _: None, left_out, chars=chars, skills=skills)
        is_folder = path.is_dir() and path.resolve().is_relative_to(root.resolve())
        endings = []
        for file in files_in(path, Counter()) if is_folder else [path]:
            if is_plain_file(file, root):
                read_records(file, (), lambda: account, left_out)
                endings.append((account.answer, account.error, account.fault))
        if endings:
            account.answer, account.error, account.fault = endings[0]
        if left_out:
            log.warning("Left out of the agent's log: %s.", "; ".join(f"{why} ({n})" for why, n in left_out.items()))
        return account

    @property
    def loaded(self) -> tuple[str, ...]:
        """The skills that the agent's own tool loaded, or of whose opening lines at least half reached the model."""
        read = [slug for slug, marks in self._marks.items() if 2 * len(self._seen & {*marks}) >= max(len(marks), 1)]
        return tuple(asset.name for slug, asset in self.skills.items() if slug in self._loaded or slug in read)

    def steps(self, price: Callable[[Spent], float | None]) -> tuple[Step, ...]:
        steps = list(self._steps)
        for place, spent in self._shares().items():
            steps[place] = evolve(steps[place], usage=Usage(1, spent.sent, spent.received, price(spent)))
        return tuple(steps)

    def _shares(self) -> dict[int, Spent]:
        """The last call takes the tokens that only the total has. The dollars are shared out by tokens."""
        shares, total = dict(self._spent), self._in_all
        if not total or self._reply is None or not total.sent + total.received:
            return shares
        last = max(shares, default=self._reply)
        others = [spent for place, spent in shares.items() if place != last]
        rest = {
            name: max(getattr(total, name) - sum(getattr(spent, name) for spent in others), 0)
            for name in ("sent", "received", "cached")
        }
        shares[last] = Spent(rest["sent"], rest["received"], rest["cached"], model=shares.get(last, total).model)
        if total.usd is None:
            return shares
        each = total.usd / sum(spent.sent + spent.received for spent in shares.values())
        return {place: evolve(spent, usd=each * (spent.sent + spent.received)) for place, spent in shares.items()}

    def user(self, text: str, time: str = "") -> None:
        self._is_replying = False

    def assistant(self, text: str) -> None:
        self._write(text)
        if text.strip():
            self.answer = text.strip()

    def submit(self, answer: str) -> None:
        self.answer, self.error, self.fault = answer.strip() or self.answer, None, None

    def call(self, call_id: object, name: str, arguments: object) -> None:
        text = shortened(call_text(name, arguments), self.chars)
        self._write(text)
        skill = str(arguments.get("skill")).lstrip("/") if name == "Skill" and isinstance(arguments, dict) else ""
        self._pending[str(call_id)] = len(self._steps), skill
        self._steps.append(Step("code", text, ""))

    def result(self, call_id: object, text: str, *, failed: bool = False) -> None:
        self.inserted(text)
        if str(call_id) not in self._pending:
            self._pending[str(call_id)] = len(self._steps), ""
            self._steps.append(Step("code", "", ""))
        place, skill = self._pending.pop(str(call_id))
        text = shortened(text, self.chars)
        output, error = ("", text.strip() or "It failed.") if failed else (text, None)
        self._steps[place] = evolve(self._steps[place], output=output, error=error)
        if not failed:
            self._loaded.add(skill)

    def inserted(self, text: str) -> None:
        self._is_replying = False
        self._seen.update(mark for marks in self._marks.values() for mark in marks if mark in text)

    def charge(self, call_id: object, spent: Spent) -> None:
        if call_id is None or call_id not in self._charged:
            if self._reply is None or self._reply in self._spent:  # It wrote nothing, and still cost something.
                self._is_replying = False
                self._write("")
            assert self._reply is not None
            self._charged[call_id] = self._reply
        place = self._charged[call_id]
        self._spent[place] = evolve(spent, model=spent.model or self._spent.get(place, spent).model)

    def charge_in_all(self, spent: Spent) -> None:
        self._in_all = spent

    def gave_up(self, why: str) -> None:
        self.error, self.fault = why, None

    def provider_failed(self, why: str) -> None:
        self.fault = why

    def _write(self, text: str) -> None:
        """Adds to the reply under way, or begins one."""
        if self._reply is None or not self._is_replying:
            self._reply, self._is_replying = len(self._steps), True
            self.error = self.fault = None
            self._steps.append(Step("model", "", "", role="agent"))
        reply = self._steps[self._reply]
        self._steps[self._reply] = evolve(reply, output=shortened(f"{reply.output}\n{text}".strip(), self.chars))


def _marks_of(skills: Mapping[str, Asset]) -> dict[str, list[str]]:
    """For each skill, the first lines of its page that tell it from the others, and from its own description."""
    lines = {slug: [*dict.fromkeys(map(str.strip, asset.text.splitlines()))] for slug, asset in skills.items()}
    counts = Counter(line for page in lines.values() for line in page)
    marks = {}
    for slug, page in lines.items():
        own = [line for line in page if counts[line] == 1 and len(line) >= 12 and line not in skills[slug].description]
        marks[slug] = [line[:200] for line in own[:OPENING_LINES]] or [f"name: {slug}\n"]
    return marks

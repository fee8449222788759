"""The loader behind `[logs]`: an agent's past attempts, with no keys in them."""

import heapq
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import ClassVar

from attrs import define, evolve, field, frozen, validators

from evosmith import Attempt, ConfigError, Dataset, Result, Task, Verdict, digest
from evosmith_plugins.tasks.logs.conversation import MOST_MESSAGE_CHARS, Exchange, shortened
from evosmith_plugins.tasks.logs.keys import keys_in, without_keys
from evosmith_plugins.tasks.splits import Split, divide

MOST_REFERENCES = 32


@frozen
class Logs:
    """The latest `max_attempts` attempts in `files`, which are logs or folders of them.

    It reads the logs of Claude Code, Codex, mini-swe-agent and Inspect, ATIF, and chats in JSON Lines. With
    `as_tasks`, the requests whose right answer is in the log are also tasks, which `split` and `seed` divide.
    """

    is_private: ClassVar = True

    files: tuple[Path, ...] = ()
    max_attempts: int = field(default=200, validator=validators.ge(1))
    as_tasks: bool = False
    split: Split = Split(0.4, 0.2, 0.4)
    seed: int = 0

    def __attrs_post_init__(self) -> None:
        if self.split.files:
            raise ValueError("split takes shares or counts. For task files, use [tasks].")

    def load(self) -> Dataset:
        if not self.files:
            raise ConfigError('logs.files: no log is named. Pass --logs PATH, or add [logs] files = ["PATH"].')
        left_out = Counter[str]()
        latest = _Latest(self.max_attempts, left_out)
        files = self._read(latest, left_out)
        found = latest.in_order()
        known = keys_in(text for _, exchange in found for text in _texts(exchange))
        dataset = self._dataset([_without_keys(exchange, known) for _, exchange in found], [name for name, _ in found])
        notes = [f"Logs: {len(found):,} attempts, from {files:,} {'file' if files == 1 else 'files'}."]
        if left_out:
            notes.append(f"Left out of the logs: {_counted(left_out)}.")
        return evolve(dataset, notes=(*notes, *dataset.notes))

    def _read(self, latest: "_Latest", left_out: Counter[str]) -> int:
        """Gives the number of files that held an attempt."""
        from evosmith_plugins.tasks.logs.files import files_in
        from evosmith_plugins.tasks.logs.reading import read_file

        files = 0
        for named in dict.fromkeys(self.files):
            for path in files_in(named, left_out) if named.is_dir() else [named]:
                offered_before = latest.offered
                read_file(path, self.files, partial(latest.offer, path), left_out)
                if latest.offered > offered_before:
                    files += 1
                else:
                    left_out["files with no attempt"] += 1
        if not files:
            raise ConfigError(
                f"logs.files: no request with a reply is in {', '.join(path.name for path in self.files[:3])}. "
                f"Found: {_counted(left_out) or 'no file'}. Name a log of Claude Code, Codex or Inspect, an ATIF "
                'trajectory, or JSON Lines in UTF-8 such as {"messages": [...]}. For a task file, use --tasks.'
            )
        return files

    def _dataset(self, exchanges: Sequence[Exchange], names: Sequence[str]) -> Dataset:
        logged, answers = [], {}
        tasks: dict[str, Task] = {}
        for exchange, name in zip(exchanges, names, strict=True):
            result = _result(exchange, without_keys(name))
            logged.append(result)
            if not exchange.references:
                continue
            answers[result.task.key] = exchange.references
            if self.as_tasks and not exchange.is_cut:  # Of two attempts at one request, the later has the answer.
                task = tasks[result.task.transcript] = evolve(result.task, metadata={})
                answers[task.key] = exchange.references
        if self.as_tasks and not tasks:
            raise ConfigError(
                "logs.as_tasks: no attempt has a right answer, so none can be a task. That takes Inspect's `target`, "
                "or a chat's `reference`. Leave as_tasks out to learn from the logs untested, or pass --tasks FILE."
            )
        splits = divide(list(tasks.values()), self.split, self.seed) if tasks else {}
        train, validation, test = (tuple(splits.get(name, ())) for name in ("train", "validation", "test"))
        notes = []
        if self.as_tasks:
            notes.append(f"Tasks made from the requests that have a right answer, and are whole: {len(tasks):,}.")
        elif answers:
            notes.append(f"Attempts with a right answer: {len(answers):,}. To test on them: --set logs.as_tasks=true")
        return Dataset(
            train,
            validation,
            test,
            references={key: right[0] for key, right in answers.items()},
            alternatives={key: right[1:] for key, right in answers.items() if right[1:]},
            notes=tuple(notes),
            logged=tuple(logged),
        )


@define
class _Latest:
    """The latest `size` exchanges of all that it is offered, without repeats."""

    size: int
    left_out: Counter[str]
    offered: int = 0
    _order: list[tuple[float, int, str]] = field(factory=list)  # A heap, with the oldest first.
    _kept: dict[str, tuple[str, Exchange]] = field(factory=dict)
    _in_file: Counter[Path] = field(factory=Counter)

    def offer(self, path: Path, exchange: Exchange) -> None:
        self.offered += 1
        self._in_file[path] += 1
        exchange.references = tuple(shortened(r, MOST_MESSAGE_CHARS) for r in exchange.references[:MOST_REFERENCES])
        key = digest(*_texts(exchange), exchange.score)
        if key in self._kept:  # A session that is resumed or forked begins with a copy of the old one.
            self.left_out["repeated attempts"] += 1
            return
        self._kept[key] = f"{path.name.partition('.')[0]}-{self._in_file[path]}", exchange
        heapq.heappush(self._order, (_seconds(exchange.time, path), self.offered, key))
        if len(self._order) > self.size:
            del self._kept[heapq.heappop(self._order)[2]]
            self.left_out["older attempts, beyond logs.max_attempts"] += 1

    def in_order(self) -> list[tuple[str, Exchange]]:
        """Each with its name, oldest first, so that the latest word on a matter is learned last."""
        return [self._kept[key] for _, _, key in sorted(self._order)]


def _seconds(time: str, path: Path) -> float:
    """When a request was made or, if the log does not say, when its file was last written."""
    try:
        return datetime.fromisoformat(time).timestamp()
    except (ValueError, OverflowError):
        return path.stat().st_mtime


def _texts(exchange: Exchange) -> Iterator[str]:
    yield from (exchange.prompt, exchange.answer or "", exchange.feedback, exchange.critique, *exchange.references)
    yield from (turn.content for turn in exchange.turns)
    for step in exchange.steps:
        yield from (step.input, step.output, step.error or "")


def _without_keys(exchange: Exchange, known: Sequence[str]) -> Exchange:
    clean = partial(without_keys, known=known)
    return evolve(
        exchange,
        prompt=clean(exchange.prompt),
        turns=tuple(evolve(turn, content=clean(turn.content)) for turn in exchange.turns),
        steps=[
            evolve(step, input=clean(step.input), output=clean(step.output), error=step.error and clean(step.error))
            for step in exchange.steps
        ],
        answer=exchange.answer and clean(exchange.answer),
        skills=list(map(clean, exchange.skills)),
        feedback=clean(exchange.feedback),
        critique=clean(exchange.critique),
        references=tuple(map(clean, exchange.references)),
    )


def _result(exchange: Exchange, name: str) -> Result:
    # Two files may have one name, and two attempts one request. The digest keeps their tasks apart.
    metadata = {"log": digest(*_texts(exchange), exchange.score), "feedback": exchange.feedback}
    task = Task(name, exchange.prompt, metadata=metadata, turns=exchange.turns)
    attempt = Attempt(task.key, exchange.answer, steps=tuple(exchange.steps), shown=tuple(exchange.skills))
    return Result(task, attempt, Verdict(exchange.score, f"{exchange.critique}\n{exchange.feedback}".strip()))


def _counted(left_out: Counter[str]) -> str:
    return without_keys("; ".join(f"{cause} ({count:,})" for cause, count in left_out.most_common()))

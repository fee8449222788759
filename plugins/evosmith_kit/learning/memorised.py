"""Finds assets that only remember the answers to training tasks.

A figure or a label that happens to be some task's answer proves nothing, since a rule may need it. An asset has
memorised a task if it holds both the answer and something by which to recognise that one task.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property

from evosmith import Asset, LearnerContext, Mistake
from evosmith_kit.programs import literals, states_its_answer

COMMON = 100  # A text whose every word is in more prompts than this is looked for only as a whole prompt.
QUOTED = 0.8  # The share of a prompt's words that a sentence must have, to count as quoting it.


def check_not_memorised(ctx: LearnerContext, assets: Sequence[Asset]) -> None:
    """Raises `Mistake` for code that looks training answers up, an example whose code just states its answer,
    and advice that mostly pairs tasks with their answers. An example with no code may show its answer.
    """
    solved = _Solved(ctx)
    for asset in assets:
        if any(example.code and states_its_answer(example.code) for example in asset.examples):
            raise Mistake(f"memorised: {asset.name} states its answer instead of working it out")
        scripts = [data.decode(errors="replace") for path, data in asset.files.items() if path.endswith(".py")]
        for code in filter(None, [asset.code, *scripts]):
            if (count := _answers_listed(code, solved)) >= 2:
                raise Mistake(f"memorised: {asset.name} lists the answers to {count} tasks")
        if asset.text and not asset.code and (prompt := _task_given_away(asset.text, solved)) is not None:
            raise Mistake(f"memorised: {asset.name} gives away the answer to {prompt[:40]!r}")


class _Solved:
    """The training tasks that have answers, with indexes that are built when first needed. Tasks are by number."""

    def __init__(self, ctx: LearnerContext) -> None:
        self._ctx = ctx

    @cached_property
    def pairs(self) -> list[tuple[str, str]]:
        """Each prompt with its answer."""
        ctx = self._ctx
        solved = [(task.query, answer) for task in ctx.train if (answer := ctx.reference(task))]
        logged = [(task.query, answer) for task in ctx.logged if (answer := ctx.reference(task))]
        return solved + sorted(set(logged) - set(solved))

    @cached_property
    def uses_of_answer(self) -> Counter[str]:
        return Counter(answer for _, answer in self.pairs)

    @cached_property
    def by_prompt(self) -> dict[str, int]:
        return {prompt: task for task, (prompt, _) in enumerate(self.pairs)}

    @cached_property
    def by_prompt_word(self) -> dict[str, list[int]]:
        index = defaultdict(list)
        for task, (prompt, _) in enumerate(self.pairs):
            for word in _words(prompt):
                index[word].append(task)
        return dict(index)

    @cached_property
    def by_answer_word(self) -> dict[str, list[int]]:
        """The tasks whose answer no other has, each under that answer's rarest word."""
        answers = {task: _words(each) for task, (_, each) in enumerate(self.pairs) if self.uses_of_answer[each] == 1}
        counts = Counter(word for words in answers.values() for word in words)
        index = defaultdict(list)
        for task, words in answers.items():
            if words:
                index[min(words, key=lambda word: (counts[word], word))].append(task)
        return dict(index)

    def recognised_by(self, text: str) -> int | None:
        """The one task whose prompt holds `text`, if just one does."""
        holders = [self.by_prompt_word[word] for word in _words(text) if word in self.by_prompt_word]
        candidates = min(holders, key=len, default=[])
        if len(candidates) > COMMON:
            return self.by_prompt.get(text)
        found = [task for task in candidates if text in self.pairs[task][0]]
        return found[0] if len(found) == 1 else None


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+(?:[.,-]\d+)*", text.lower()))


def _answers_listed(code: str, solved: _Solved) -> int:
    """How many tasks the code both recognises and holds the answer to."""
    constants = literals(code)
    if sum(uses for answer, uses in solved.uses_of_answer.items() if answer in constants) < 2:
        return 0
    listed = set()
    for key in constants:
        if len(key) < 6 or (task := solved.recognised_by(key)) is None:
            continue
        prompt, answer = solved.pairs[task]
        # A short phrase that leads to a label which several tasks have is a keyword rule.
        is_keyword = solved.uses_of_answer[answer] > 1 and len(key) < min(len(prompt) // 2, 60)
        if answer in constants and key != answer and not is_keyword:
            listed.add(task)
    return len(listed)


def _task_given_away(text: str, solved: _Solved) -> str | None:
    """The prompt of a task whose answer `text` gives, if most of it does no more. A rule may have a worked example."""
    prompts, chars = [], 0
    for line in text.splitlines():
        words = _words(line)
        for task in sorted(task for word in words for task in solved.by_answer_word.get(word, ())):
            if _pairs_task_and_answer(words, task, solved):
                prompt, answer = solved.pairs[task]
                prompts.append(prompt)
                chars += min(len(line), 2 * (len(prompt) + len(answer)) + 40)
                break
    return prompts[0] if chars > len(text) / 2 else None


def _pairs_task_and_answer(words: set[str], task: int, solved: _Solved) -> bool:
    """Whether a line of these words has the task's answer, and quotes its prompt or two figures that only it has."""
    prompt, answer = map(_words, solved.pairs[task])
    if not answer <= words:
        return False
    own = [word for word in (prompt & words) - answer if len(solved.by_prompt_word[word]) == 1]
    figures = [word for word in own if any(map(str.isdigit, word))]
    return len(figures) >= 2 or (bool(own) and len(prompt & words) >= QUOTED * len(prompt))

"""Chooses, from the memory of examples, what one task is shown."""

import json
import logging
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from attrs import define, evolve

from evosmith import AgentContext, Asset, ConfigError, Example
from evosmith_kit import Embedder, ExampleMemory, asset_tokens, clip
from evosmith_kit.examples.forms import Form
from evosmith_kit.examples.memory import fingerprint
from evosmith_kit.examples.recalled import Recalled
from evosmith_plugins.memory.neighbours import Matrix, Neighbours
from evosmith_plugins.memory.shared_text import common_sentences, sentences, shared_ends
from evosmith_plugins.memory.vectors import unit_vectors

log = logging.getLogger("evosmith")

VOTERS = 192
FORM_VOTERS = 5
LEAST_VOTE = 0.37  # For an entry of a list. Ridge regression shrinks its estimates, so this is under a half.
MOST_LISTED = 200


@define
class ExampleIndex:
    """A memory's examples, ready to be searched by the part of their text that varies."""

    examples: list[Example]
    hidden_from: Any
    forms: Any
    common: set[str]
    neighbours: Neighbours

    @classmethod
    async def build(cls, ctx: AgentContext, embedder: Embedder, memory: ExampleMemory) -> "ExampleIndex":
        examples = [entry.example for entry in memory.entries.values()]
        common = common_sentences([example.prompt for example in examples])
        texts = [_without(common, example.prompt) for example in examples]
        try:
            vectors = await unit_vectors(ctx, embedder, texts)
        except ConfigError as error:
            log.warning("Examples are found by their wording alone, which finds worse ones. %s", error)
            vectors = None
        hidden_from = np.array([entry.hidden_from for entry in memory.entries.values()])
        forms = np.array([memory.forms.of(example.answer) for example in examples])
        return cls(examples, hidden_from, forms, common, Neighbours(texts, vectors))

    async def similarities(self, ctx: AgentContext, embedder: Embedder, query: str) -> Matrix:
        text, vectors = _without(self.common, query), self.neighbours.vectors
        vector = None if vectors is None else (await unit_vectors(ctx, embedder, [text], vectors.shape[1]))[0]
        return self.neighbours.similarities(text, vector)


def recall(memory: ExampleMemory, index: ExampleIndex, query: str, similarities: Matrix, room: int) -> Asset | None:
    """The examples for a task, in `room` tokens, with how to answer it. None if its form of answer has no route."""
    order = np.argsort(-similarities, kind="stable")
    order = order[index.hidden_from[order] != fingerprint(query)]
    if not len(order):
        return None
    form: Form = Counter(index.forms[order[:FORM_VOTERS]].tolist()).most_common(1)[0][0]
    if form not in memory.routes:
        return None
    places = order[index.forms[order] == form].tolist()
    nearest = [index.examples[place] for place in places]
    recalled = Recalled(memory.routes[form], decimals=memory.forms.decimals if form == "number" else None)
    if recalled.route == "vote":
        weights = index.neighbours.weights(places[:VOTERS], similarities)
        recalled = evolve(recalled, vote=_vote(memory, form, nearest[:VOTERS], weights.tolist()))
    chosen = _chosen(memory, recalled, form, nearest)
    if chosen and recalled.route != "references":
        prefix, suffix = shared_ends([query, *(example.prompt for example in chosen)])
        recalled = evolve(recalled, prefix=prefix, suffix=suffix)
    while True:
        asset = _as_asset(memory, recalled, form, chosen)
        if asset_tokens(asset) <= room or not chosen:
            return asset
        chosen.pop()


def _without(common: set[str], text: str) -> str:
    return " ".join(sentence for sentence in sentences(text) if sentence not in common) or text


def _vote(memory: ExampleMemory, form: Form, voters: Sequence[Example], weights: Sequence[float]) -> str:
    votes: dict[str, float] = defaultdict(float)
    for example, weight in zip(voters, weights, strict=True):
        for label in memory.forms.labels_in(example.answer):
            votes[label] += weight
    ranked = sorted(votes, key=lambda label: -votes[label])
    if form == "label":
        return ranked[0]
    return json.dumps([label for label in ranked if votes[label] >= LEAST_VOTE], ensure_ascii=False)


def _chosen(memory: ExampleMemory, recalled: Recalled, form: Form, nearest: Sequence[Example]) -> list[Example]:
    """Nearest first. A look-alike is the nearest example of an answer that none of the others has."""
    if recalled.route == "reasoning":
        return []
    if recalled.route == "solutions":
        return ([example for example in nearest if example.code] or list(nearest))[: memory.shown.solutions]
    chosen = list(nearest[: memory.shown.nearest])
    if form in ("label", "labels"):
        answers = {example.answer for example in chosen}
        for example in nearest:
            if example.answer not in answers and len(chosen) < memory.shown.nearest + memory.shown.look_alikes:
                answers.add(example.answer)
                chosen.append(example)
    return chosen


def _as_asset(memory: ExampleMemory, recalled: Recalled, form: Form, chosen: Sequence[Example]) -> Asset:
    """An asset's last example stands next to the task, so the nearest comes last."""
    examples = [
        evolve(example, prompt=clip(recalled.varying_part(example.prompt), memory.shown.max_chars))
        for example in reversed(chosen)
    ]
    parts = []
    if recalled.prefix or recalled.suffix:
        parts.append(f"{recalled.prefix}(the user's message){recalled.suffix}" if recalled.suffix else recalled.prefix)
    if recalled.route == "references":  # As turns, bare answers would teach the agent to answer without working.
        parts += ["Similar tasks, with their right answers:", *map(_as_reference, examples)]
        examples = []
    if recalled.route == "answers":
        recalled = evolve(recalled, schema=_schema(memory, form, chosen))
    return recalled.asset("\n\n".join(parts).strip(), examples, memory.uses if recalled.needs_code else ())


def _as_reference(example: Example) -> str:
    code = f"A program that solves it:\n```python\n{example.code}\n```\n" if example.code else ""
    return f"Task: {example.prompt}\n{code}Answer: {example.answer}"


def _schema(memory: ExampleMemory, form: Form, chosen: Sequence[Example]) -> dict[str, Any] | None:
    if form not in ("label", "labels"):
        return memory.forms.schema if form == "json" and all(e.answer.startswith("{") for e in chosen) else None
    labels = memory.forms.labels if form == "label" else memory.forms.items
    if len(labels) > MOST_LISTED:
        labels = tuple(sorted({label for example in chosen for label in memory.forms.labels_in(example.answer)}))
    one = {"type": "string", "enum": list(labels)}
    return one if form == "label" else {"type": "array", "items": one}

"""A help desk whose routing changes from week to week, with scripted models. It proves the mechanism, not learning.

The agent copies an example on the ticket's topic if it is shown one, and otherwise follows the playbook. So an
example that is out of date defeats a rule that has been revised. The learner writes rules for only some of the topics.

    python tests/weeks.py     # Twenty weeks.
"""

import json
import re
from random import Random
from tempfile import TemporaryDirectory

from attrs import frozen

import evosmith
from evosmith.testing import Scripted, improvise
from evosmith_kit import ExampleMemory

WITH_RULES = ("refund", "invoice")
TOPICS = (*WITH_RULES, "parcel", "login")
FIRST_TEAMS = {"refund": "amber", "invoice": "birch", "parcel": "cedar", "login": "delta"}
CHANGES = {
    4: {"refund": "birch"},
    8: {"parcel": "delta"},
    12: {"refund": "amber", "login": "ember"},
    16: {"invoice": "fjord"},
}

_TICKET = r"Ticket \d+ is about the (\w+) of"


@frozen
class ByTopic:
    """An embedder that needs no model."""

    def embed(self, texts):
        return [[float(topic in text) for topic in TOPICS] + [0.1] for text in texts]


def tickets(week, teams):
    rng = Random(week)
    return [
        {
            "prompt": f"Ticket {rng.randrange(10**6)} is about the {topic} of {rng.randrange(10**6)}.",
            "answer": teams[topic],
            "split": split,
        }
        for split, count in (("train", 4), ("validation", 3), ("test", 1))
        for topic in TOPICS * count
    ]


def model(request):
    text = request.messages[-1].content
    if "You keep the playbook" in text:
        return json.dumps({"analysis": "", "rules": _revisions(text)})
    if "# The older examples" in text:
        rules = dict(re.findall(r"(\w+) goes to (\w+)", text.partition("# Holds now")[2]))
        return json.dumps({"analysis": "", "numbers": _at_odds(rules, "Its answer", text)})
    if "# The older tasks" in text:
        now = dict(_answers("The right answer now", text.partition("# The older tasks")[0]))
        older = text.partition("# The older tasks")[2]
        return json.dumps({"analysis": "", "outdated": _at_odds(now, "accepted then", older)})
    if request.messages[0].role == "system":
        return _answer(request)
    return improvise(request)


def _answer(request):
    *earlier, last = (message.content for message in request.messages)
    topic = next(topic for topic in TOPICS if topic in last)
    examples = [reply for asked, reply in zip(earlier[1::2], earlier[2::2], strict=True) if topic in asked]
    if examples:
        return examples[0]
    rule = re.search(rf"{topic} goes to (\w+)", earlier[0])
    team = rule[1] if rule else "nobody"
    return json.dumps({next(iter(request.schema["properties"])): team}) if request.schema else f"Final answer: {team}"


def _answers(label, text):
    return re.findall(rf"{_TICKET}.*?{label}: (\w+)", text, re.DOTALL)


def _at_odds(teams, label, text):
    return [n for n, (topic, team) in enumerate(_answers(label, text), 1) if teams.get(topic, team) != team]


def _revisions(text):
    rules = {topic: (int(number), team) for number, topic, team in re.findall(r"(\d+)\. (\w+) goes to (\w+)", text)}
    return [
        {
            "why": "The cases.",
            "replaces": [rules[topic][0]] if topic in rules else [],
            "rule": f"{topic} goes to {team}",
        }
        for topic, team in dict(_answers("The reference answer", text)).items()
        if topic in WITH_RULES and rules.get(topic, (0, ""))[1] != team
    ]


def simulate(weeks, changes, store):
    """Yields each week's summary and library."""
    teams = dict(FIRST_TEAMS)
    for week in range(1, weeks + 1):
        teams |= changes.get(week, {})
        first = {"planner": "direct", "sandbox": "monty", "learners": ["playbook", "demonstrations"]}
        summary = evosmith.run(
            first if week == 1 else None,
            tasks=tickets(week, teams),
            model=Scripted(model, prompts="full", context_tokens=100_000),
            set={"selector": {"use": "nearest", "embedder": ByTopic()}},
            store=store,
            carry_on=None if week == 1 else "latest",
        )
        with evosmith.open_run(store=store) as run:
            library = run.library()
        yield summary, library


if __name__ == "__main__":
    print("week  change  before  after  rules  examples  calls")
    with TemporaryDirectory() as folder:
        for week, (summary, library) in enumerate(simulate(20, CHANGES, folder), 1):
            rules, examples = library["learned-playbook"].text.count("\n"), len(ExampleMemory.of(library).entries)
            scores = f"{summary.test.before:6.0%}  {summary.test.after:5.0%}"
            print(
                f"{week:4}  {len(CHANGES.get(week, ())):6}  {scores}  {rules:5}  {examples:8}  {summary.usage.calls:5}"
            )

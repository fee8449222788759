"""A scripted world with all that a report must show: templated tasks, several steps, errors, prices and outages.

The tasks ask for the price of a parcel. The agent is right unaided only for even weights, and always once it is taught.
"""

import json
import math
import re
from pathlib import Path

from attrs import frozen

from evosmith import Asset, Bundle, Outage, Reply, Usage, Verdict
from support import everything_in, fenced

RULE = "Round the weight up to an even number of kilograms, then charge 3 euros a kilogram."
TEMPLATE = (
    "You work at the counter of a parcel depot, and quote prices to customers in whole euros. "
    "Answer with the number alone. What does it cost to send {{ kg }} kg to {{ city }}?"
)
CITIES = ("Lyon", "Porto", "Ghent")


def price(kg):
    return 6 * math.ceil(kg / 2)


@frozen
class Clerk:
    """Runs silent code, prints, fails, and then answers. Its provider is down for a few weights."""

    name: str = "scripted clerk"
    context_tokens: int = 8192

    def complete(self, request):
        text = everything_in(request)
        kg = int(re.search(r"send (\d+) kg", text)[1])
        if kg % 15 == 0 and RULE in text:
            raise Outage("the provider answered 503")
        answer = price(kg) if RULE in text else 3 * kg
        steps = [f"kg = {kg}", "print(f'{kg} kg')", "tariff[kg]", f"final_answer({answer})"]
        reply = fenced(steps[sum(message.role == "assistant" for message in request.messages)])
        sent, received = len(text) // 4, len(reply) // 4
        return Reply(reply, usage=Usage(1, sent, received, (3 * sent + 15 * received) / 1e6))


@frozen
class Teacher:
    """Proposes `text` as a lesson that every task is shown."""

    text: str = RULE

    def learn(self, ctx, library, results, bundles):
        lesson = Asset("lesson", "lesson-4f2a91", text=self.text, pinned=True)
        sources = tuple(result.task.key for result in results)
        return [Bundle((library.put(lesson),), "Parcels of an odd weight were priced too low.", sources)]


@frozen
class Flatterer:
    def judge(self, ctx, task, attempt, reference):
        return Verdict(1, "It looks right.")


def parcels(tasks=30, **keys):
    """Writes parcels.jsonl, and gives a config that learns from it."""
    rows = [
        {"id": f"p{kg}", "kg": kg, "city": CITIES[kg % 3], "answer": price(kg), "category": CITIES[kg % 3]}
        for kg in range(1, tasks + 1)
    ]
    Path("parcels.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return {
        "preset": "baseline",
        "tasks": {"files": ["parcels.jsonl"], "template": TEMPLATE, "split": {"train": 4, "test": tasks - 4}},
        "model": Clerk(),
        "planner": "react",
        "sandbox": "monty",
        "scheduler": {"use": "minibatches", "size": 2},
        "learners": [Teacher()],
    } | keys


def variants():
    return {
        "baseline": {"scheduler": "none"},
        "lessons": {},
        "self-judged": {"judge": Flatterer(), "learners": [Teacher("Be polite to the customer.")]},
    }

"""Whether a strong model finds rules that no task states. Both sets are model-written, and their answers computed.

    python tests/benchmarks/house_rules.py FOLDER SET learn LEARNER_URL AGENT_URL
    python tests/benchmarks/house_rules.py FOLDER SET before|after AGENT_URL

The URLs are those of OpenAI-compatible servers. Learning and the two tests are apart, so that each can be served apart.
"""

import json
import sys
from contextlib import nullcontext
from math import ceil
from pathlib import Path
from random import Random

from bench import Given

import evosmith

SIZES = {"train": 40, "validation": 12, "test": 20}


def claim(random):
    """An expense claim, under five rules and a default."""
    kind = random.choice(["meal", "meal", "taxi", "taxi", "hotel", "software", "gift"])
    amount = random.randint(*{"meal": (15, 110), "hotel": (90, 320)}.get(kind, (10, 140)))
    has_receipt, hour, with_client = (
        random.random() > 0.18,
        random.choice([9, 13, 15, 18, 22, 23]),
        random.random() < 0.4,
    )
    if not has_receipt:
        decision = "return"
    elif kind == "software":
        decision = "it-budget"
    elif kind == "taxi" and hour < 21:
        decision = "reject"
    elif (kind == "meal" and amount > 50 and not with_client) or kind == "gift":
        decision = "manager"
    else:
        decision = "pay"
    what = {
        "meal": [f"{meal} {'with a client' if with_client else 'on my own'}" for meal in ("lunch", "dinner", "a bite")],
        "taxi": [
            f"a {ride} at {hour}:{random.randint(10, 55)}" for ride in ("taxi", "cab home", "ride to the station")
        ],
        "hotel": ["a night near the trade fair", "my hotel in Lyon", "a room after the late workshop"],
        "software": ["a diagram editor's licence", "a month of cloud storage", "a PDF app"],
        "gift": ["flowers for a supplier", "a leaving present", "chocolates for a partner's office"],
    }[kind]
    opening = random.choice(["I paid €{1} for {0}.", "Claiming {0}, which came to €{1}.", "€{1} went on {0}."])
    kept, lost = (
        ["Receipt attached.", "The bill is scanned in.", "See the photo of the slip."],
        ["I lost the bill.", "No receipt, sorry."],
    )
    text = f"{opening.format(random.choice(what), amount)} {random.choice(kept if has_receipt else lost)}"
    return f"Decide on this expense claim: pay, reject, return, manager or it-budget.\n{text}", decision


def quote(random):
    """A courier's price, of which the task states only the basic rate."""
    kilograms = random.randint(3, 120) / 10
    goods = random.choice(["books", "towels", "shoes", "wine glasses", "a mirror", "porcelain plates"])
    town = random.choice(["Leeds", "Bristol", "York", "the Isle of Skye", "the Isle of Man"])
    day = random.choice(["Monday", "Wednesday", "Thursday", "Saturday"])
    price = max(3 * ceil(kilograms), 9)
    price += 4 if goods in ("wine glasses", "a mirror", "porcelain plates") else 0
    price += 10 if "Isle" in town else 0
    price *= 2 if day == "Saturday" else 1
    text = random.choice(
        [
            f"Could you take {goods} to {town} on {day}? The box weighs {kilograms} kg.",
            f"We have {kilograms} kg to go out on {day}: {goods}, for a customer in {town}.",
            f"Price please. {town}, {day} delivery, {goods}, {kilograms} kg on our scales.",
        ]
    )
    return f"Our rate is £3 a kilogram. Quote this customer a price in pounds, as a bare number.\n{text}", str(price)


def rows(name):
    random, write = Random(1), {"claims": claim, "quotes": quote}[name]
    splits = [split for split, size in SIZES.items() for _ in range(size)]
    tasks = {}
    while len(tasks) < len(splits):
        tasks.update([write(random)])
    return [{"question": q, "answer": a, "split": split} for (q, a), split in zip(tasks.items(), splits, strict=True)]


def served(url):
    return {"use": "openai", "name": "strong", "api_base": url, "timeout": 1800, "context_tokens": 100_000}


def main(folder, name, stage, *urls):
    store, tasks = Path(folder, name), rows(name)
    if stage == "learn":
        stand_in = {"question": "What is 1 + 1?", "answer": "2", "split": "test"}
        tasks = [task for task in tasks if task["split"] != "test"] + [stand_in]
        config = {"model": served(urls[1]), "models": {"learner": served(urls[0])}}
    else:
        with evosmith.open_run(store=store / "learn") if stage == "after" else nullcontext() as learned:
            assets = list(learned.library()) if learned else []
        config = {"preset": "baseline", "model": served(urls[0]), "library": [Given(assets)]}
    summary = evosmith.run(config, tasks=tasks, store=store / stage)
    with evosmith.open_run(summary.run, store / stage) as archive:
        print(json.dumps({"score": summary.test.after, "tokens": archive.usage().tokens}))
        for asset in archive.library():
            print(f"\n{asset.name}: {asset.description}\n{asset.text}")


if __name__ == "__main__":
    main(*sys.argv[1:])

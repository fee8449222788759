"""The `logs` command."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from attrs import frozen

import evosmith
from evosmith_plugins.cli.arguments import add_set, overrides
from evosmith_plugins.cli.output import safe, say, say_json, table

MOST_SHOWN = 10


@frozen
class Logs:
    """Show how an agent's logs are read. With --json, print all of them that a model could be sent."""

    def configure(self, parser: ArgumentParser) -> None:
        parser.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="a log, or a folder of them")
        add_set(parser)

    def execute(self, args: Namespace) -> int:
        dataset = evosmith.load_tasks(logs=args.paths, set=overrides(args), store=args.store)
        records = [
            {
                "id": each.task.id,
                "turns": [{"role": turn.role, "content": turn.content} for turn in each.task.turns],
                "request": each.task.prompt,
                "steps": [{"call": s.input, "output": s.output, "error": s.error} for s in each.attempt.steps],
                "skills": list(each.attempt.shown),
                "answer": each.attempt.answer,
                "score": each.verdict.score,
                "feedback": each.verdict.critique,
                "reference": dataset.references.get(each.task.key),
            }
            for each in dataset.logged
        ]
        if args.json:
            say_json(records)
            print(safe("\n".join(dataset.notes)), file=sys.stderr)
            return 0
        wanted = ("id", "request", "answer", "score", "feedback", "reference")
        columns = [column for column in wanted if any(record[column] not in (None, "") for record in records)]
        say(table(columns, [[record[column] for column in columns] for record in records[-MOST_SHOWN:]], 40))
        say("", *dataset.notes)
        if unscored := sum(record["score"] is None for record in records):
            say(f"Attempts with no score, for each of which a run asks the judge model once: {unscored:,}.")
        return 0

"""The `tasks` command."""

import sys
from argparse import ArgumentParser, Namespace
from collections import Counter
from pathlib import Path

from attrs import frozen

import evosmith
from evosmith_plugins.cli.arguments import add_set, overrides
from evosmith_plugins.cli.output import count, safe, say, say_json, table
from evosmith_plugins.cli.preview import preview
from evosmith_plugins.cli.progress import watching

MOST_SHOWN = 10


@frozen
class Tasks:
    """Show how a task file, or a config's tasks, are read and split."""

    def configure(self, parser: ArgumentParser) -> None:
        parser.add_argument("files", nargs="+", type=Path, metavar="FILE")
        add_set(parser)

    def execute(self, args: Namespace) -> int:
        config, files = (args.files[0], args.files[1:]) if args.files[0].suffix == ".toml" else (None, args.files)
        with watching(live=False):
            dataset = evosmith.load_tasks(config, tasks=files, set=overrides(args), store=args.store)
        split_of = {task.key: split for split, tasks in dataset.splits.items() for task in tasks}
        records = [
            {
                "id": task.id,
                "prompt": task.prompt,
                "reference": dataset.references.get(task.key),
                "category": task.category,
                "split": split_of[task.key],
                "files": list(task.files),
                "turns": [{"role": turn.role, "content": turn.content} for turn in task.turns],
                "alternatives": list(dataset.alternatives.get(task.key, ())),
            }
            for task in dataset.listed
        ]
        if args.json:
            say_json(records)
            for note in dataset.notes:
                print(safe(note), file=sys.stderr)
            return 0
        columns = [
            column
            for column in ("id", "split", "category", "prompt", "reference", "alternatives", "files")
            if any(r[column] for r in records)
        ]
        say(table(columns, [[_cell(record[column]) for column in columns] for record in records[:MOST_SHOWN]], 50))
        sizes = ", ".join(f"{len(tasks)} {split}" for split, tasks in dataset.splits.items())
        say("", f"{count(len(records), 'task')}: {sizes}.")
        if len(categories := Counter(task.category for task in dataset.listed)) > 1:
            say(f"Categories: {', '.join(f'{name} ({n})' for name, n in categories.most_common(MOST_SHOWN))}.")
        if missing := sum(record["reference"] is None for record in records):
            say(f"{missing} have no reference answer. To name its column: --set tasks.columns.reference=NAME")
        say("", preview(dataset))
        return 0


def _cell(value: object) -> object:
    return "; ".join(value) if isinstance(value, list) else value

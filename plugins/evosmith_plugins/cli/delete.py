"""The `delete` command."""

from argparse import ArgumentParser, Namespace

from attrs import frozen

import evosmith
from evosmith_plugins.cli.output import say, say_json


@frozen
class Delete:
    """Delete runs, or comparisons with their runs, and free their space."""

    def configure(self, parser: ArgumentParser) -> None:
        parser.add_argument("runs", nargs="+", metavar="RUN", help="a whole name, or its number")

    def execute(self, args: Namespace) -> int:
        freed = evosmith.delete(args.runs, store=args.store)
        if args.json:
            say_json([{"run": name, "bytes": size} for name, size in freed.items()])
        else:
            say(f"Deleted {', '.join(freed)}, which held {sum(freed.values()) / 2**20:,.1f} MB.")
        return 0

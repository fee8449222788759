"""Commands that read the store."""

from argparse import ArgumentParser, Namespace

from attrs import frozen

import evosmith
from evosmith import ConfigError, History, Library
from evosmith_plugins.cli.arguments import add_run, comparison_named
from evosmith_plugins.cli.assets import diff
from evosmith_plugins.cli.output import cost, percent, say, say_json, table


@frozen
class Runs:
    """List the runs in the store."""

    def configure(self, parser: ArgumentParser) -> None:
        pass

    def execute(self, args: Namespace) -> int:
        records, rows = [], []
        for name in evosmith.list_runs(args.store):
            try:
                with evosmith.open_run(name, args.store) as archive:
                    summary, started = evosmith.summarise(archive), archive.fact("started")
            except ConfigError as error:  # One run that cannot be read should not hide the others.
                records.append({"run": name, "status": "unreadable", "remarks": [str(error)]})
                rows.append([name, "", "unreadable", "", "", "", str(error)])
                continue
            records.append(summary.as_json() | {"started": started})
            scores = percent(summary.test.before), percent(summary.test.after)
            when = started[:16].replace("T", " ")
            rows.append([name, when, summary.status, *scores, str(len(summary.learned)), cost(summary.usage)])
        if args.json:
            say_json(records)
        elif rows:
            header = ["run", "started (UTC)", "status", "score before", "score after", "assets learned", "spent"]
            say(table(header, rows))
            if comparisons := evosmith.list_comparisons(args.store):
                say("", f"Comparisons of these runs: {', '.join(comparisons)}")
        else:
            say(f"There is no run in {args.store} yet. Try `evosmith demo`.")
        return 0


@frozen
class Diff:
    """Show how a run changed its library."""

    def configure(self, parser: ArgumentParser) -> None:
        add_run(parser)
        parser.add_argument("--round", type=int, metavar="N", help="only what round N changed")
        parser.add_argument("--against", metavar="RUN", help="compare with another run's library, not the starting one")

    def execute(self, args: Namespace) -> int:
        with evosmith.open_run(args.run, args.store) as archive:
            history = archive.history(args.seed)
            if args.round is None:
                old, new = history.start, archive.library(args.seed)
            else:
                old, new = _before_and_after(history, args.round)
        if args.against:
            with evosmith.open_run(args.against, args.store) as archive:
                old = archive.library()
        names = sorted({asset.name for asset in (*old, *new) if old.get(asset.name) != new.get(asset.name)})
        if args.json:
            say_json(evosmith.to_data([{"name": n, "before": old.get(n), "after": new.get(n)} for n in names]))
            return 0
        for name in names:
            say(*diff(name, old.get(name), new.get(name)), "")
        if not names:
            say("The library did not change.")
        return 0


def _before_and_after(history: History, number: int) -> tuple[Library, Library]:
    if not 1 <= number <= len(history.rounds):
        raise ConfigError(f"--round {number}: the run has {len(history.rounds)} closed rounds, counted from 1.")
    closed = history.rounds[number - 1]
    ids = [closed.library, *(proposal.library for proposal in closed.proposals if proposal.library)]
    return history.libraries[ids[0]], history.libraries[ids[-1]]


@frozen
class Sql:
    """Query a run's or a comparison's store, read-only. Try: SELECT * FROM scores"""

    def configure(self, parser: ArgumentParser) -> None:
        parser.add_argument("query", metavar="QUERY")
        parser.add_argument("run", nargs="?", metavar="RUN", help="default: the latest")

    def execute(self, args: Namespace) -> int:
        comparison = comparison_named(args.run, args.store)
        if comparison:
            archive = evosmith.open_variants(comparison, args.store)
        else:
            archive = evosmith.open_run(args.run, args.store)
        with archive:
            rows = archive.sql(args.query)
        if args.json:
            say_json(rows)
        elif rows:
            say(table(list(rows[0]), [list(row.values()) for row in rows], 120))
        else:
            say("No rows.")
        return 0

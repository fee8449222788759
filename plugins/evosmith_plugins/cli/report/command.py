"""The `report` command."""

from argparse import ArgumentParser, Namespace
from contextlib import ExitStack
from pathlib import Path

from attrs import frozen

import evosmith
from evosmith_plugins.cli import table_files
from evosmith_plugins.cli.arguments import comparison_named
from evosmith_plugins.cli.output import say, say_json
from evosmith_plugins.cli.report import page
from evosmith_plugins.cli.report.findings import of_comparison, of_run
from evosmith_plugins.cli.report.members import members_of

PAGES = (".html", ".htm")


@frozen
class Report:
    """Write one HTML page, or a table, about a run or a comparison."""

    def configure(self, parser: ArgumentParser) -> None:
        parser.add_argument("run", nargs="?", metavar="RUN", help="a run or a comparison (default: the latest)")
        parser.add_argument(
            "-o", "--output", type=Path, metavar="FILE", help=".html, .md, .tex, .csv or .parquet (default: RUN.html)"
        )
        parser.add_argument(
            "--transcripts-mb",
            type=int,
            default=20,
            metavar="N",
            help="the room for transcripts in the page. 0 leaves them out (default: 20)",
        )

    def execute(self, args: Namespace) -> int:
        table_files.check_suffix(args.output, PAGES + table_files.SUFFIXES)
        with ExitStack() as stack:
            comparison = None
            if name := comparison_named(args.run, args.store):
                comparison = evosmith.open_comparison(name, args.store)
                names = {run for variant in comparison.variants for run in variant.runs}
                runs = {run: stack.enter_context(evosmith.open_run(run, args.store)) for run in names}
                members = members_of({v.name: [runs[run] for run in v.runs] for v in comparison.variants})
                findings = of_comparison(comparison, members)
            else:
                run = stack.enter_context(evosmith.open_run(args.run, args.store))
                members = members_of({"": [run]})
                findings = of_run(evosmith.summarise(run), members)
            path = args.output or Path(f"{findings.name}.html")
            if path.suffix.lower() in PAGES:
                html = page.render(findings, members, comparison, args.transcripts_mb * 1_000_000)
                table_files.save(path, html.encode(errors="replace"))
            else:
                table_files.write_table(path, findings.table, findings.records)
        if args.json:
            say_json({"file": str(path), "conclusion": findings.conclusion})
        else:
            say(findings.conclusion, f"Wrote {path}")
        return 0

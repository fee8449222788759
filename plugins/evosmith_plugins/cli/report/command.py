"""The `report` command."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from attrs import frozen

import evosmith
from evosmith_plugins.cli import tables
from evosmith_plugins.cli.arguments import comparison_named
from evosmith_plugins.cli.output import say, say_json
from evosmith_plugins.cli.report import page

PAGES = (".html", ".htm")


@frozen
class Report:
    """Write one HTML page, or a table, about a run or a comparison."""

    def configure(self, parser: ArgumentParser) -> None:
        parser.add_argument("run", nargs="?", metavar="RUN", help="a run or a comparison (default: the latest)")
        parser.add_argument(
            "-o", "--output", type=Path, metavar="FILE", help=".html, .md, .tex, .csv or .parquet (default: RUN.html)"
        )

    def execute(self, args: Namespace) -> int:
        tables.check_suffix(args.output, PAGES + tables.SUFFIXES)
        comparison = None
        if name := comparison_named(args.run, args.store):
            findings = page.of_comparison(comparison := evosmith.open_comparison(name, args.store))
        else:
            with evosmith.open_run(args.run, args.store) as run:
                findings = page.of_run(evosmith.summarise(run))
        path = args.output or Path(f"{findings.name}.html")
        if path.suffix.lower() in PAGES:
            tables.save(path, page.render(findings, comparison, args.store).encode(errors="replace"))
        else:
            tables.write_table(path, findings.table, findings.records)
        if args.json:
            say_json({"file": str(path), "conclusion": findings.conclusion})
        else:
            say(findings.conclusion, f"Wrote {path}")
        return 0

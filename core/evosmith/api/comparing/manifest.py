"""What a comparison stores: its settings, and the names of its runs."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from attrs import define, evolve

from evosmith.api.origin import Origin
from evosmith.spec.errors import ConfigError, Stopped
from evosmith.spec.serialise import from_json, to_data, to_json
from evosmith.spec.values import Dataset
from evosmith.store.connecting import require_known
from evosmith.store.migrations import FORMAT
from evosmith.store.moves import Move
from evosmith.store.reading import DEFAULT_STORE, Archive, find_in, list_in, open_run
from evosmith.store.writing import new_folder

MANIFEST = "comparison.json"
VIEWS = ("scores", "calls", "proposals", "measures")


def list_comparisons(store: str | Path = DEFAULT_STORE) -> list[str]:
    """The names of the comparisons in a store, oldest first. They are numbered along with the runs."""
    return list_in(store, MANIFEST)


def open_variants(name: str | None = None, store: str | Path = DEFAULT_STORE) -> Archive:
    """For `sql`: the views of all a comparison's runs as one, each with the columns `variant` and `run` in front."""
    import duckdb

    manifest, db = Manifest.read(name, Path(store)), duckdb.connect()
    db.execute("CREATE TABLE facts (key TEXT, value JSON)")
    members = [(variant, run) for variant, runs in manifest.runs.items() for run in runs]
    with TemporaryDirectory() as folder:
        for number, (variant, run) in enumerate(members):
            with open_run(run, store) as archive:
                for view in VIEWS:
                    rows = archive._db.sql(f"SELECT ? AS variant, ? AS run, * FROM {view}", params=[variant, run])
                    rows.write_parquet(f"{folder}/{view}-{number:05}.parquet")
        for view in VIEWS:
            db.read_parquet(f"{folder}/{view}-*.parquet").create(view)
    return Archive(Path(store) / manifest.name, db, live=False)


@define
class Manifest:
    """`runs` has a run for each variant and seed. `controls` maps an equal-compute variant to its target.

    `store` is where it was written. Reading follows the project to where it is now.
    """

    given: dict[str, Any]
    overrides: dict[str, Any]
    folders: list[str]
    runs: dict[str, list[str]]
    controls: dict[str, str]
    interaction: tuple[str, ...]
    origin: Origin = Origin()
    name: str = ""
    format: int = FORMAT
    store: str = ""

    @classmethod
    def read(cls, name: str | None, store: Path) -> "Manifest":
        if not (names := list_comparisons(store)):
            raise ConfigError(f"There is no comparison in {store}. Start one with `evosmith compare`.")
        path = store / find_in(names, name, store) / MANIFEST
        try:
            manifest = from_json(path.read_text(encoding="utf-8"), cls)
        except Exception as error:
            raise ConfigError(f"{path} is damaged: {error!r}. Delete its folder, and compare again.") from None
        require_known(manifest.format, str(path))
        move = Move.of(store, manifest.store, manifest.folders)
        return evolve(
            manifest,
            name=path.parent.name,
            given=move.apply(manifest.given),
            overrides=move.apply(manifest.overrides),
            folders=[str(folder) for folder in move.folders(manifest.folders)],
            origin=Origin(**move.apply(to_data(manifest.origin))),
        )

    def write(self, store: Path) -> None:
        """The same variants over the same runs are the same comparison, and keep its name."""
        earlier = (self.read(name, store) for name in reversed(list_comparisons(store)) if not self.name)
        same = next((other.name for other in earlier if other._members == self._members), None)
        self.name = self.name or same or new_folder(store, "compare").name
        self.store = str(store.absolute())
        partial = (store / self.name / MANIFEST).with_suffix(".partial")
        try:
            partial.write_text(to_json(self), encoding="utf-8")
            partial.replace(partial.with_name(MANIFEST))
        except OSError as error:
            raise Stopped(f"{partial} cannot be written: {error.strerror}. Mend that, and compare again.") from None

    def dataset(self, store: Path) -> Dataset:
        with open_run(next(run for runs in self.runs.values() for run in runs), store) as run:
            return run.dataset()

    @property
    def _members(self) -> list[tuple[str, object]]:
        return [(name, self.controls.get(name) or runs) for name, runs in self.runs.items()]

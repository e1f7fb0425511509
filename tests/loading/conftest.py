"""`liftmart load` without Spark: its own options, into a folder that stands for a table."""

import shutil
from pathlib import Path

import pyarrow.dataset as ds
import pytest
from typer.testing import CliRunner

from liftmart.catalog.fingerprints import LOADED_FILE
from liftmart.cli import profile, project
from liftmart.cli.main import app
from liftmart.loading import load as loading
from liftmart.loading.appending import LoadedTable
from liftmart.loading.prepare import prepare


class Loader:
    def __init__(self, folder):
        self.folder, self.said = folder, ""

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def store(self, _catalog, request, append, _scratch):
        stored, scratch = self.folder / "tables" / request.table, self.folder / "scratch"
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir()
        hashes = {h for f in stored.glob("*") for h in LOADED_FILE.search(f.name).groups()[:2]}
        prepared = prepare(
            request, scratch, LoadedTable(ds.dataset(stored), hashes) if append else None
        )
        if prepared.holds_the_table or not append:
            shutil.rmtree(stored, ignore_errors=True)
            stored.mkdir(parents=True)
        prepared.file.rename(stored / prepared.file.name)
        return prepared

    def __call__(self, table, *arguments):
        """The table's rows afterwards."""
        words = ["load", table, *map(str, arguments)]
        result = CliRunner().invoke(app, words, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        self.said = result.output
        return ds.dataset(self.folder / "tables" / table).to_table().to_pandas()


@pytest.fixture
def load(tmp_path, monkeypatch):
    loader = Loader(tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(profile, "find_project", lambda _: Path(tmp_path))
    monkeypatch.setattr(project, "open_catalog", lambda *_: None)
    monkeypatch.setattr(loading, "load", loader.store)
    return loader

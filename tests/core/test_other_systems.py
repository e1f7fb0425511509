"""What differs on macOS and Windows, and the profile's `publish`."""

import subprocess
import sys
from pathlib import PureWindowsPath

import pytest

from liftmart import storage
from liftmart.errors import LiftmartError
from liftmart.outlets.settings import read_outlets

# LightGBM's own loader fails as it does on a Mac that has no libomp.
WITHOUT_OPENMP = """
import ctypes
load = ctypes.cdll.LoadLibrary
ctypes.cdll.LoadLibrary = lambda name: load("libomp.absent" if "lightgbm" in name else name)

import liftmart, numpy as np, pandas as pd
import liftmart.session.worker_daemon
x, luck, noise = np.random.default_rng(0).normal(size=(3, 4000))
rows = pd.DataFrame({"x": x, "took": x + luck > 0, "spend": x + 2 * (x + luck > 0) + noise})
spec = {"target_column": "spend", "treatment_column": "took"}
stages = {"outcome_model": "ridge", "propensity_model": "logistic"}
linear = [{"stage": stage, "algorithm": name} for stage, name in stages.items()]
result = liftmart.estimate(rows, spec | {"model_stages": linear})
print(result.att["estimate"][0], result.htt["effect"].mean())
liftmart.estimate(rows, spec)
"""


def test_a_linear_fit_needs_no_openmp_and_trees_say_what_to_install():
    done = subprocess.run([sys.executable, "-c", WITHOUT_OPENMP], capture_output=True, text=True)
    assert list(map(float, done.stdout.split())) == pytest.approx([2, 2], abs=0.2)
    assert "brew install libomp" in done.stderr.splitlines()[-1]


@pytest.mark.parametrize(
    ("location", "path"),
    [
        ("file:/C:/my shop/data", r"C:\my shop\data"),
        ("file:///C:/my shop/data", r"C:\my shop\data"),
        (r"C:\my shop\data", r"C:\my shop\data"),
        ("file://server/share/data", r"\\server\share\data"),
    ],
)
def test_windows_paths(monkeypatch, location, path):
    monkeypatch.setattr(storage, "Path", PureWindowsPath)
    assert str(found := storage.local_path(location)) == path
    assert storage.local_path(storage.location_of(found)) == found


@pytest.mark.parametrize(
    ("outlet", "cause"),
    [
        ({"to": "mysql", "schema": "a", "url": "a:hunter2@b"}, "'delta', 'iceberg' or 'postgres'"),
        ({"to": "postgres", "schema": "a"}, "needs a url"),
        ({"to": "delta", "schema": "a", "marts": ["caution"]}, "Did you mean 'cautions'"),
        ({"to": "postgres", "url": "a:hunter2@b"}, "schema: Field required"),
    ],
)
def test_a_wrong_place_to_publish_is_named_without_its_password(outlet, cause):
    with pytest.raises(LiftmartError, match=cause) as raised:
        read_outlets([outlet])
    assert "hunter2" not in str(raised.value)

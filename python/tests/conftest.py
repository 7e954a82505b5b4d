import os
import sysconfig
from pathlib import Path

import pytest

import cuxray_sql as cx

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(autouse=True)
def surroundings(monkeypatch, tmp_path):
    """Paths start at the fixtures, and no cache of this machine is read or written."""
    monkeypatch.chdir(ROOT / "fixtures")
    for name in [it for it in os.environ if it.endswith(("_CACHE_DIR", "_CACHE_PATH"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("COLUMNS", "")


@pytest.fixture
def spills():
    return cx.open("cubins/spills.sm_90a.cubin")


@pytest.fixture
def program():
    return Path(sysconfig.get_path("scripts"), "cuxray")

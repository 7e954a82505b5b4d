"""The examples of docs/python.md run."""

import re
import runpy
import shutil
import zipfile

import pytest
from conftest import ROOT

import cuxray_sql as cx


def test_the_examples_run(tmp_path, monkeypatch, capsys):
    with zipfile.ZipFile(tmp_path / "vllm-0.whl", "w") as wheel:
        wheel.write("cubins/spills.sm_90a.cubin", "vllm/_C.so")
    for name, fixture in {"old": "page/old.cubin", "new": "page/new.cubin", "lib": "containers/demo.fatbin"}.items():
        shutil.copy(fixture, tmp_path / f"{name}.so")
    (tmp_path / "fixtures").symlink_to(ROOT / "fixtures")
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"(?ms)^```python\n(.*?)^```", (ROOT / "docs/python.md").read_text())
    (tmp_path / "examples.py").write_text("\n".join(blocks))
    names = runpy.run_path("examples.py")
    assert len(names["spills"]) == 3
    assert len(re.findall(r"(?m)^BLOCK: .* \d+\.\d+ \w+$", capsys.readouterr().out)) == 4
    with pytest.raises(cx.Failure, match="no_spills_in_loops"):
        names["test_the_kernels"]()

"""Each kind of input. `test_gpu.py` has the real objects that those here are modelled on."""

import gc
import hashlib
import pickle
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

import cuxray_sql as cx

SPILLS = Path("cubins/spills.sm_90a.cubin")


def column(db, query):
    return [value for row in db.sql(query) for value in row.values()]


def test_bytes_are_read_as_their_file_is():
    content, facts = SPILLS.read_bytes(), "select name, regs, spill_bytes, pressure_peak from kernels"
    first, second = cx.open(content), cx.open(bytearray(content))
    del first
    gc.collect()
    assert column(second, facts) == column(cx.open(SPILLS), facts)
    assert column(second, "select sha256 from artifacts") == [hashlib.sha256(content).hexdigest()]


def test_inputs_mix_and_paths_take_wildcards():
    db = cx.open("timing/transpose.pad?.cubin", [SPILLS.read_bytes()], attach={"other": SPILLS})
    assert column(db, "select count(*) from kernels union all select count(*) from other.kernels order by 1") == [6, 8]


def test_what_cannot_be_opened_is_named_at_once():
    for given, words in [
        ("absent.so", "absent.so: "),
        ("absent-*.whl", r"absent-\*.whl: "),
        (SPILLS.read_bytes()[:40], "/bytes: truncated"),
        (b"", "the file is empty"),
        ([], "empty"),
    ]:
        with pytest.raises(cx.InputError, match=words) as caught:
            cx.open(given).ls()
        assert str(pickle.loads(pickle.dumps(caught.value))).startswith(caught.value.path)
    with SPILLS.open("rb") as file, pytest.raises(TypeError, match="cannot open a BufferedReader"):
        cx.open(file)


def test_no_inputs_are_not_the_current_folder():
    with pytest.warns(cx.CuxrayWarning, match="no CUDA code"):
        assert not cx.open().sql("from kernels")


def test_a_bad_file_in_a_folder_is_a_warning_at_the_caller(tmp_path):
    shutil.copy(SPILLS, tmp_path)
    (tmp_path / "cut.cubin").write_bytes(SPILLS.read_bytes()[:900])
    with pytest.warns(cx.CuxrayWarning, match="cut.cubin: truncated") as caught:
        assert len(cx.open(tmp_path).sql("from kernels")) == 6
    assert caught[0].filename == __file__
    with pytest.warns(cx.CuxrayWarning), pytest.raises(cx.CouldNotTell, match="allow_unreadable=True"):
        cx.open(tmp_path).gate("regs<=255")


def test_a_file_that_is_cut_while_open_is_an_error_and_no_crash(tmp_path):
    path = Path(shutil.copy(SPILLS, tmp_path))
    db = cx.open(path)
    path.write_bytes(b"")
    with pytest.raises(cx.Error, match="changed while it was being read"):
        db.sql("from instructions")


def test_a_change_of_folder_does_not_change_the_inputs(spills, tmp_path, monkeypatch):
    (tmp_path / "cubins").mkdir()
    shutil.copy("timing/transpose.pad0.cubin", tmp_path / SPILLS)
    monkeypatch.chdir(tmp_path)
    spills.export(to="fleet")
    assert len(cx.open("fleet").ls()) == 6


def test_a_numba_kernel():
    code = SimpleNamespace(code=SPILLS.read_bytes())
    overload = SimpleNamespace(library=SimpleNamespace(get_cubin=lambda: code))
    kernel = SimpleNamespace(py_func=column, overloads={"float32[:]": overload})
    assert len(cx.open(kernel).ls()) == 6


CUPY = """
import contextlib, os, shutil
class Device(contextlib.nullcontext):
    id = 0
class cuda:
    Device = Device
class RawKernel:
    name, file_path, enable_cooperative_groups = "twice", None, False
    def compile(self):
        shutil.copy(self.entry, os.environ["CUPY_CACHE_DIR"])
"""


def test_a_cupy_kernel(tmp_path, monkeypatch):
    (tmp_path / "cupy.py").write_text(CUPY)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "cupy", raising=False)
    kernel = __import__("cupy").RawKernel()
    kernel.entry = "python/cupy_templates.cubin"
    # The registers are the driver's.
    assert sorted(column(cx.open(kernel), "select mangled || ' ' || regs from kernels")) == [
        "_Z5twiceIdEvPT_ 8",
        "_Z5twiceIfEvPT_ 8",
    ]
    kernel.entry = "absent"
    with pytest.raises(cx.CompileError, match="twice: CuPy did not compile it"):
        cx.open(kernel)
    del sys.modules["cupy"]


def test_a_profile_can_still_be_exported(tmp_path):
    unsaved = ["profiles/small.json"]
    inner = SimpleNamespace(kineto_results=1, export_chrome_trace=lambda path: shutil.copy(unsaved.pop(), path))
    run = SimpleNamespace(profiler=inner, export_chrome_trace=lambda path: inner.export_chrome_trace(path))
    times = "select duration_ns from launches"
    assert column(cx.open(run), times) == column(cx.open("profiles/small.json"), times) != []
    run.export_chrome_trace(tmp_path / "own.json")
    assert (tmp_path / "own.json").read_bytes() == Path("profiles/small.json").read_bytes()

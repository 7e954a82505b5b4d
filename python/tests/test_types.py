"""What a user's type checker makes of the installed package."""

import subprocess
import sys

# With --strict, a comment that silences no error is an error too.
USE = """
import pathlib
import cuxray_sql as cx

db = cx.open("a.so", b"", [pathlib.Path("b.so")], threads=(32, 8), arg={2: 4096, 3: 0.5}, define={"N": 1})
rows: list[dict[str, object]] = db.sql("select $n", n=1, grid=(2, 2)).to_pylist()
passed: bool = cx.diff("a.so", db, fail_on_change=True).passed and db.gate("regs<9", arch=["sm_90"]).passed
db.tune(define={"BM": [64, 128]}, threads=("BM / 8", 2), smem_dynamic="4 * BM")
times: list[float | None] = [it.time_us for it in cx.triton.rank(print, grid=(1,))]
cx.occupancy(regs=32, threads=256)
cx.open(pathlib.Path("build").glob("*.so"))

cx.open(3)  # type: ignore[arg-type]
cx.occupancy(regs=32)  # type: ignore[call-arg]
cx.diff("a.so", "b.so", fast="yes")  # type: ignore[arg-type]
db.ls(kernal="gemm")  # type: ignore[call-arg]
db.size(sort="colour")  # type: ignore[arg-type]
db.report().passed  # type: ignore[attr-defined]
cx.compare("a.so", "b.so").check()  # type: ignore[attr-defined]
"""


def test_right_calls_pass_and_wrong_ones_do_not(tmp_path):
    (tmp_path / "mypy.ini").write_text(
        "[mypy]\nstrict = True\n[mypy-triton.*,pandas.*,pyarrow.*]\nfollow_imports = skip\n"
    )
    (tmp_path / "use.py").write_text(USE)
    command = [sys.executable, "-m", "mypy", "use.py"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout

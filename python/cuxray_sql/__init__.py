"""SQL over what the compiler froze into CUDA binaries, with no GPU and no CUDA toolkit.

    import cuxray_sql as cx

    db = cx.open("vllm.whl")
    db.sql("select * from kernels where spill_bytes > $n", n=0).to_pandas()
    db.gate("spill_bytes==0, regs<=168").check()

Each command of the program `cuxray` is a method of what `open` returns. `cuxray_sql.triton` ranks and
prunes the configurations of Triton's autotuner.
"""

from . import _native, triton
from ._commands import Options
from ._database import Database, caches, compare, demo, diff, doctor, occupancy, open, queries, schema, setup
from ._errors import CompileError, CouldNotTell, CuxrayWarning, Error, Failure, InputError
from ._inputs import Input
from ._result import Result, Rows, Verdict

__version__ = _native.VERSION
__all__ = [
    "CompileError",
    "CouldNotTell",
    "CuxrayWarning",
    "Database",
    "Error",
    "Failure",
    "Input",
    "InputError",
    "Options",
    "Result",
    "Rows",
    "Verdict",
    "caches",
    "compare",
    "demo",
    "diff",
    "doctor",
    "occupancy",
    "open",
    "queries",
    "schema",
    "setup",
    "triton",
]

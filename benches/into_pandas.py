"""Times `select * from kernels` into pandas, beside the program of the same wheel writing those rows.

    python benches/into_pandas.py LIBRARY

The wheel, pandas and pyarrow must be installed. Each run is a new process, which for pandas has made its imports
before the clock starts, as a notebook has.
"""

import statistics
import subprocess
import sys
import sysconfig
import time
from pathlib import Path

QUERY = "select * from kernels"
RUNS = 5
INTO_PANDAS = f"""
import sys, time, cuxray_sql, pandas, pyarrow
start = time.perf_counter()
cuxray_sql.open(sys.argv[1]).sql({QUERY!r}).to_pandas()
print(time.perf_counter() - start)
"""


def program(library: str) -> float:
    command = [str(Path(sysconfig.get_path("scripts"), "cuxray")), "sql", QUERY, library, "--format", "csv"]
    start = time.perf_counter()
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - start


def module(library: str) -> float:
    return float(
        subprocess.run([sys.executable, "-c", INTO_PANDAS, library], stdout=subprocess.PIPE, check=True).stdout
    )


def main() -> None:
    [library] = sys.argv[1:]
    turns = [(program(library), module(library)) for _ in range(RUNS)]
    command, frame = map(statistics.median, zip(*turns, strict=True))
    print("| The command, as CSV | Into pandas | Ratio |\n|---|---|---|")
    print(f"| {command:.2f} s | {frame:.2f} s | {frame / command:.2f} |")


if __name__ == "__main__":
    main()

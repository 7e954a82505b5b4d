"""Times cuxray beside its peers on a library, and alone on wheels, profiles, streams and sources. Linux only.

    python benches/speed.py target/release/cuxray [--library LIBRARY [--python-cuxray PATH]] [--large LIBRARY]
        [--wheel WHEEL]... [--traced TRACE WHEEL] [--tarball TAR_GZ] [--tune NVCC]

Peers that are on PATH take part: cuobjdump, cubloaty and nvdisasm. nvdisasm and the Python cuxray, which
drives it, get one small cubin, since a library would take them half an hour. Heap is peak anonymous
memory; mapped input does not count. The serial share is the time during which only one thread could
run, over the processor time of all.
"""

import argparse
import os
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

FIXTURES = Path(__file__).resolve().parents[1] / "fixtures"
SMALL_CUBIN = FIXTURES / "cubins/spills.sm_90a.cubin"
SPILLS = "select name, arch, spill_bytes from kernels where spill_bytes > 0"
PRESSURE = "select sum(pressure_peak), sum(loop_spill_instrs) from kernels"
OPCODES = "select opcode, count(*) from instructions group by 1"
# It unpacks every cubin and reads only its header.
UNPACK = "select max(elf_flags) from images"


def heap_mib(pid: int) -> int:
    try:
        lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    except OSError:
        return 0
    return sum(int(line.split()[1]) >> 10 for line in lines if line.startswith("RssAnon"))


def runnable_threads(pid: int) -> int:
    try:
        return sum(task.read_text().rsplit(") ", 1)[1][0] == "R" for task in Path(f"/proc/{pid}/task").glob("*/stat"))
    except (OSError, IndexError):
        return 0


def run_once(command: tuple[str | Path, ...]) -> tuple[float, int, float]:
    """Seconds, peak heap and serial share."""
    before, start, heaps, are_alone = os.times(), time.perf_counter(), [0], [True]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:

        def sample() -> None:
            while process.returncode is None:
                heaps.append(heap_mib(process.pid))
                are_alone.append(runnable_threads(process.pid) < 2)
                time.sleep(0.02)

        threading.Thread(target=sample, daemon=True).start()
        # 1 says that it found something.
        if process.wait() not in (0, 1):
            raise subprocess.CalledProcessError(process.returncode, str(command))
    seconds, after = time.perf_counter() - start, os.times()
    work = after.children_user + after.children_system - before.children_user - before.children_system
    return seconds, max(heaps), min(1, seconds * statistics.mean(are_alone) / max(work, 0.01))


def report(label: str, *command: str | Path, runs: int = 3) -> None:
    if shutil.which(command[0]):
        seconds, heaps, shares = zip(*(run_once(command) for _ in range(runs)))
        figures = f"{statistics.median(seconds):.3f} s | {max(heaps)} MiB | {statistics.median(shares):.0%}"
        print(f"| {label} | {figures} |", flush=True)


def profiles(cuxray: str, trace: Path, wheel: Path) -> None:
    report(f"every spill of {wheel.name}", cuxray, "sql", SPILLS, wheel)
    report(f"`hot` of {trace.name} with that wheel", cuxray, "hot", trace, wheel)
    with tempfile.TemporaryDirectory() as folder:
        for count in (100_000, 1_000_000):
            path = Path(folder) / "trace.json"
            subprocess.run([sys.executable, Path(__file__).with_name("make_trace.py"), str(count), path], check=True)
            label = f"{count:,} launches, {path.stat().st_size / 1e6:,.0f} MB"
            report(f"total time of {label}", cuxray, "sql", "select sum(duration_ns) from launches", path)
            report(f"`hot` of {label}", cuxray, "hot", path)


def stream(cuxray: str, tarball: Path) -> None:
    report(f"`gzip -dc` of {tarball.name}, {tarball.stat().st_size / 1e6:,.0f} MB", "gzip", "-dc", tarball)
    report("listing its images", cuxray, "sql", "select count(*) from images", tarball)
    report("every spill in it", cuxray, "sql", SPILLS, tarball)


def one_library(cuxray: str, library: Path, python_cuxray: str | None) -> None:
    report("spills of one small cubin", cuxray, "sql", SPILLS, SMALL_CUBIN, runs=21)
    report("`nvdisasm -plr` of that cubin", "nvdisasm", "-c", "-plr", "-lrm", "count", SMALL_CUBIN)
    report("`report` of that cubin", cuxray, "report", SMALL_CUBIN)
    if python_cuxray:
        report("the Python cuxray's `report` of it", python_cuxray, "report", "--no-cache", SMALL_CUBIN)
    report("`cuobjdump -res-usage`", "cuobjdump", "-res-usage", library)
    report("cubloaty", "cubloaty", library)
    with tempfile.TemporaryDirectory() as copies:
        for copy in range(10):
            shutil.copy(library, f"{copies}/{copy}.so")
        for label, path, runs in (("", library, 3), (", ten copies", copies, 1)):
            report(f"unpacking alone{label}", cuxray, "sql", UNPACK, path, runs=runs)
            report(f"every spill{label}", cuxray, "sql", SPILLS, path, runs=runs)
            report(f"`size`{label}", cuxray, "size", path, runs=runs)
            report(f"pressure of every kernel{label}", cuxray, "sql", PRESSURE, path, runs=runs)
            report(f"count of each opcode{label}", cuxray, "sql", OPCODES, path, runs=runs)


def whole_wheel(cuxray: str, wheel: Path, with_analyses: bool) -> None:
    with tempfile.TemporaryDirectory() as folder:
        jobs = {
            "inflating alone": ["sql", "select count(*) from images"],
            "unpacking alone": ["sql", UNPACK],
            "every spill": ["sql", SPILLS],
            "`size`": ["size"],
            "`report`": ["report"],
            "`loads --device all`": ["loads", "--device", "all"],
        }
        if with_analyses:
            jobs |= {"`advise`": ["advise"], "`export`": ["export", "--to", folder]}
        for label, arguments in jobs.items():
            report(f"{label}, {wheel.name.split('-')[0]}", cuxray, *arguments, wheel, runs=1)


def tune(cuxray: str, nvcc: Path) -> None:
    """The variants of the tour, beside the time from the start of their first compile to the end of the last."""
    with tempfile.TemporaryDirectory() as folder:
        log, timed = Path(folder) / "times", Path(folder) / "nvcc"
        note = f"date +%s.%N >> {shlex.quote(str(log))}"
        timed.write_text(f'#!/bin/sh\n{note}\n{shlex.quote(str(nvcc))} "$@" && {note}\n')
        timed.chmod(0o755)
        space = "-D WAY=0,1,2 -D TILE=16,32 -D PAD=0,1 -D ROWS=4,8 --where 'WAY = 2 or PAD = 0'"
        launch = "--threads 'TILE, ROWS' --grid '4096 / TILE, 4096 / TILE' --arg 2=4096 --device H200"
        command = [cuxray, "tune", str(FIXTURES / "timing/families/transpose.cu"), *shlex.split(f"{space} {launch}")]
        report("`tune` of 16 variants", "env", f"CUXRAY_NVCC={timed}", *command, runs=1)
        times = [float(line) for line in log.read_text().split()]
        print(f"| its compiles | {max(times) - min(times):.3f} s | | |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("cuxray")
    parser.add_argument("--library", type=Path, help="a library, to set beside the peers")
    parser.add_argument("--python-cuxray", metavar="PATH", help="the Python program of the same name")
    parser.add_argument("--large", type=Path, help="a very large library, for its heap")
    parser.add_argument("--wheel", type=Path, action="append", help="the first also gets the slowest commands")
    parser.add_argument("--traced", nargs=2, type=Path, help="a PyTorch trace, and the wheel that it ran")
    parser.add_argument("--tarball", type=Path, help="a large .tar.gz of libraries, to set beside `gzip -dc`")
    parser.add_argument("--tune", type=Path, metavar="NVCC", help="a compiler, to set `tune` beside its runs")
    args = parser.parse_args()
    cuxray = args.cuxray

    print("| Job | Time | Heap | Serial share |\n|---|---|---|---|")
    if args.library:
        one_library(cuxray, args.library, args.python_cuxray)
    if args.large:
        report(f"every spill of {args.large.name}", cuxray, "sql", SPILLS, args.large)
    for place, wheel in enumerate(args.wheel or []):
        whole_wheel(cuxray, wheel, with_analyses=place == 0)
    if args.traced:
        profiles(cuxray, *args.traced)
    if args.tarball:
        stream(cuxray, args.tarball)
    if args.tune:
        tune(cuxray, args.tune)


if __name__ == "__main__":
    main()

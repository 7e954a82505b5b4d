"""Times cuxray beside its peers on one library, at one and at ten copies of it. Linux only.

    python benches/speed.py target/release/cuxray LIBRARY [--python-cuxray PATH] [--large LIBRARY] [--wheel WHEEL]
        [--traced TRACE WHEEL] [--tarball TAR_GZ]

Peers that are on PATH take part: cuobjdump, cubloaty and nvdisasm. nvdisasm and the Python cuxray, which
drives it, get one small cubin, since a library would take them half an hour. Heap is peak anonymous
memory; mapped input does not count.
"""

import argparse
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

SMALL_CUBIN = Path(__file__).resolve().parents[1] / "fixtures/cubins/spills.sm_90a.cubin"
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


def run_once(command: tuple[str | Path, ...]) -> tuple[float, int]:
    """Seconds and peak heap."""
    start, heaps = time.perf_counter(), [0]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:

        def sample() -> None:
            while process.returncode is None:
                heaps.append(heap_mib(process.pid))
                time.sleep(0.01)

        threading.Thread(target=sample, daemon=True).start()
        if process.wait():
            raise subprocess.CalledProcessError(process.returncode, str(command))
    return time.perf_counter() - start, max(heaps)


def report(label: str, *command: str | Path, runs: int = 3) -> None:
    if shutil.which(command[0]):
        seconds, heaps = zip(*(run_once(command) for _ in range(runs)))
        print(f"| {label} | {statistics.median(seconds):.3f} s | {max(heaps)} MiB |", flush=True)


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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("cuxray")
    parser.add_argument("library", type=Path)
    parser.add_argument("--large", type=Path, help="a very large library, for its heap")
    parser.add_argument("--python-cuxray", metavar="PATH", help="the Python program of the same name")
    parser.add_argument("--wheel", type=Path, help="a wheel, for the slowest commands")
    parser.add_argument("--traced", nargs=2, type=Path, help="a PyTorch trace, and the wheel that it ran")
    parser.add_argument("--tarball", type=Path, help="a large .tar.gz of libraries, to set beside `gzip -dc`")
    args = parser.parse_args()
    cuxray, library = args.cuxray, args.library

    print("| Job | Time | Heap |\n|---|---|---|")
    report("spills of one small cubin", cuxray, "sql", SPILLS, SMALL_CUBIN, runs=21)
    report("`nvdisasm -plr` of that cubin", "nvdisasm", "-c", "-plr", "-lrm", "count", SMALL_CUBIN)
    report("`report` of that cubin", cuxray, "report", SMALL_CUBIN)
    if args.python_cuxray:
        report("the Python cuxray's `report` of it", args.python_cuxray, "report", "--no-cache", SMALL_CUBIN)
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
    if args.large:
        report(f"every spill of {args.large.name}", cuxray, "sql", SPILLS, args.large)
    if args.wheel:
        with tempfile.TemporaryDirectory() as folder:
            report("`export` of the wheel", cuxray, "export", args.wheel, "--to", folder, runs=1)
            report("`advise` of the wheel", cuxray, "advise", args.wheel, runs=1)
            report("`report` of the wheel as HTML", cuxray, "report", args.wheel, "-o", f"{folder}/page.html", runs=1)
    if args.traced:
        profiles(cuxray, *args.traced)
    if args.tarball:
        stream(cuxray, args.tarball)


if __name__ == "__main__":
    main()

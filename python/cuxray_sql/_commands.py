"""The commands as methods. `python/tools/generate.py` writes this file."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, TypedDict, TypeVar

from ._flags import Macros, Pairs, Parameters, Path, Shape
from ._result import Result, Verdict

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._database import Database
    from ._inputs import Input

Kind = TypeVar("Kind", bound=Result)


class Options(TypedDict, total=False):
    """What chooses kernels, and says how they are compiled and launched. Most commands take these.

    Keys:
        kernel: Only functions whose demangled or mangled name matches, and their callees. A name as any output
            shows it works too
        arch: Only these targets; sm_90 includes sm_90a
        threads: The block shape that kernels are launched with
        grid: The grid that they are launched with
        smem_dynamic: Dynamic shared memory per block
        carveout: The preferred shared-memory carve-out of an SM
        arg: The value of a kernel's parameter, counted from 0: 3=2048, 4=0.5, or within a struct 0+16:i32=64
        device: The GPUs that they run on: H100, sm_86, or auto for this machine's
        regs: Registers per thread of the kernels in .sass text [default: from the highest one used]
        smem: Static shared memory per block of the kernels in .sass text
        rules: Further rules for `findings`: a .sql file, or a folder of them
        define: A macro for .cu files
        include_dir: A folder of headers
        flag: Any other flags for nvcc, such as --flag=--use_fast_math
        compile_commands: The compile_commands.json with their flags [default: the nearest above each, or in a
            `build` there]
    """

    kernel: str | None
    arch: str | Sequence[str] | None
    threads: Shape | str | None
    grid: Shape | str | None
    smem_dynamic: int | str | None
    carveout: int | None
    arg: Parameters | None
    device: str | Sequence[str] | None
    regs: int | None
    smem: int | None
    rules: Path | Sequence[Path] | None
    define: Macros | None
    include_dir: str | Sequence[str] | None
    flag: str | Sequence[str] | None
    compile_commands: Path | None


class Commands:
    def _command(self, kind: type[Kind], command: str, arguments: Mapping[str, Any]) -> Kind:
        raise NotImplementedError

    def advise(
        self,
        *,
        top: int | None = None,
        all: bool = False,
        profile: Path | None = None,
        source_root: Path | None = None,
        **options: Unpack[Options],
    ) -> Result:
        """Say what probably slows each kernel, and how to fix it.

        Args:
            top: How many kernels to list [default: a screenful as a table, else all]
            all: List every kernel, and every instance of a template
            profile: Rank by time: a profile, or a JSON object that maps regexes over kernel names to their shares of
                it
            source_root: In SARIF, give source files relative to this folder; in HTML, quote those under it
        """
        return self._command(Result, "advise", locals())

    def caches(self, **options: Unpack[Options]) -> Result:
        """List the JIT caches on this machine, with their kernels and sizes."""
        return self._command(Result, "caches", locals())

    def compare(
        self,
        new: Database | Input,
        *,
        allow_empty: bool = False,
        allow_unreadable: bool = False,
        allow_unknown: bool = False,
        **options: Unpack[Options],
    ) -> Result:
        """Put the main figures of two builds side by side.

        Args:
            new: What it became
            allow_empty: Go on if no kernel matches
            allow_unreadable: Go on if a file in a folder or archive, or an image in a file, cannot be read
            allow_unknown: Go on if a value that is needed is unknown
        """
        return self._command(Result, "compare", locals())

    def diff(
        self,
        new: Database | Input,
        *,
        fail_on_change: bool = False,
        fail_on_regression: bool = False,
        sass: bool = False,
        size: bool = False,
        fast: bool = False,
        top: int | None = None,
        allow_empty: bool = False,
        allow_unreadable: bool = False,
        allow_unknown: bool = False,
        **options: Unpack[Options],
    ) -> Verdict:
        """Show what changed between two builds.

        Args:
            new: What it became
            fail_on_change: Exit with 1 if any kernel changed, was renamed, came or went
            fail_on_regression: Exit with 1 if a kernel stopped working, lost a target, or has worse resources,
                accesses or estimated time
            sass: Show the instructions that changed
            size: Explain the change in size
            fast: Decode no instruction: leave out stubs, accesses, pressure, spills in loops and register names
            top: How many kernels each section lists; 0 for all. JSON and CSV always have all [default: 20]
            allow_empty: Go on if no kernel matches
            allow_unreadable: Go on if a file in a folder or archive, or an image in a file, cannot be read
            allow_unknown: Go on if a value that is needed is unknown
        """
        return self._command(Verdict, "diff", locals())

    def doctor(self, *, fetch: bool = False) -> Result:
        """Say which tools, GPUs and JIT caches this machine has.

        Args:
            fetch: First install nvcc and ptxas, as `cuxray setup nvcc` does, unless both are found
        """
        return self._command(Result, "doctor", locals())

    def estimate(
        self, *, top: int | None = None, source_root: Path | None = None, **options: Unpack[Options]
    ) -> Result:
        """Estimate the time of a launch, and say what bounds it.

        Args:
            top: How many estimates get a closer look, the longest first [default: 5, in HTML 40]
            source_root: In HTML, quote source lines from the files under this folder
        """
        return self._command(Result, "estimate", locals())

    def export(
        self,
        *,
        to: Path,
        label: Pairs | None = None,
        tables: str | Sequence[str] | None = None,
        arch: str | Sequence[str] | None = None,
    ) -> Result:
        """Write the tables as Parquet, for fleets and other engines.

        Args:
            to: The export to add the inputs to; each becomes one artifact
            label: Describe the artifacts, as in package=vllm or build=2026-01-31
            tables: Only these tables, or `all`. Naming just findings or per-instruction tables, such as instructions,
                adds them to the usual ones
            arch: Only the code of these targets; sm_90 includes sm_90a
        """
        return self._command(Result, "export", locals())

    def gate(
        self,
        clauses: str | None = None,
        *,
        rule: str | None = None,
        param: Pairs | None = None,
        sql: Path | Sequence[Path] | None = None,
        stock: str | Sequence[str] | None = None,
        budget: Path | None = None,
        baseline: Path | None = None,
        update_baseline: bool = False,
        source_root: Path | None = None,
        allow_empty: bool = False,
        allow_unreadable: bool = False,
        allow_unknown: bool = False,
        **options: Unpack[Options],
    ) -> Verdict:
        """Fail unless every kernel keeps to some rules.

        Args:
            clauses: Such as "regs<=168, spill_bytes==0"
            rule: The text of a query, of which each returned row is a violation
            param: The value of the parameter $NAME
            sql: A file or folder of queries, of which each returned row is a violation
            stock: Gates from `cuxray queries`, such as no_spills_in_loops
            budget: A JSON file that gives different kernels different clauses
            baseline: A file of accepted violations; only new or worse ones fail
            update_baseline: Accept the present violations, and write them to the baseline
            source_root: Give source files relative to this folder [default: the current one]
            allow_empty: Go on if no kernel matches
            allow_unreadable: Go on if a file in a folder or archive, or an image in a file, cannot be read
            allow_unknown: Go on if a value that is needed is unknown
        """
        return self._command(Verdict, "gate", locals())

    def hot(
        self, *, top: int | None = None, all: bool = False, source_root: Path | None = None, **options: Unpack[Options]
    ) -> Result:
        """Rank the kernels of a profile by time, and say what is wrong with each.

        Args:
            top: How many kernels to list, or in HTML to show in detail [default: 15 as a table, 40 in HTML, else all]
            all: List every kernel
            source_root: In HTML, quote source lines from the files under this folder
        """
        return self._command(Result, "hot", locals())

    def loads(
        self,
        *,
        driver: str | None = None,
        all: bool = False,
        top: int | None = None,
        fail_on: Literal[
            "native", "jit", "driver_too_old", "stub", "not_guaranteed", "cannot_launch", "missing", "unknown"
        ]
        | Sequence[
            Literal["native", "jit", "driver_too_old", "stub", "not_guaranteed", "cannot_launch", "missing", "unknown"]
        ]
        | None = None,
        allow_empty: bool = False,
        allow_unreadable: bool = False,
        allow_unknown: bool = False,
        **options: Unpack[Options],
    ) -> Verdict:
        """Show which kernels a GPU runs, compiles first, or lacks.

        Args:
            driver: The driver's version (580.65.06) or its CUDA version (13.0) [default: with auto, this machine's]
            all: List every kernel, native ones too
            top: Rows of kernels in a table, without --all [default: 20, or 10 for many GPUs]
            fail_on: Exit with 1 if a kernel has one of these statuses
            allow_empty: Go on if no kernel matches
            allow_unreadable: Go on if a file in a folder or archive, or an image in a file, cannot be read
            allow_unknown: Go on if a value that is needed is unknown
            device: sm_103, 12.1, H100, all, or auto for this machine's; several give a matrix [default: auto]
        """
        return self._command(Verdict, "loads", locals())

    def ls(self, **options: Unpack[Options]) -> Result:
        """List kernels and their resources."""
        return self._command(Result, "ls", locals())

    def occupancy(
        self,
        *,
        arch: str | Sequence[str] | None = None,
        regs: int,
        threads: Shape,
        smem: int | None = None,
        smem_dynamic: int | None = None,
        barriers: int | None = None,
        carveout: int | None = None,
        sweep: bool = False,
        grid: Shape | None = None,
    ) -> Result:
        """Work out the occupancy of a launch, with no binary.

        Args:
            arch: sm_120, 9.0, H100, auto for this machine's, or several side by side [default: all]
            regs: Registers per thread
            threads: The block shape
            smem: Static plus dynamic shared memory per block
            smem_dynamic: Further shared memory per block, added to --smem
            barriers: Named barriers per block
            carveout: The preferred shared-memory carve-out of an SM
            sweep: Also try every block size
            grid: Also show the active SMs and waves of a grid
        """
        return self._command(Result, "occupancy", locals())

    def queries(self, name: str | None = None, *, all: bool = False) -> Result:
        """List the stock queries, or print one.

        Args:
            name: The query to print. Save it, change it, and give it to `cuxray run`
            all: Also list the queries that the commands are made of
        """
        return self._command(Result, "queries", locals())

    def report(
        self,
        *,
        top: int | None = None,
        all: bool = False,
        fast: bool = False,
        verbose: bool = False,
        peak_tflops: float | None = None,
        peak_gbs: float | None = None,
        source_root: Path | None = None,
        **options: Unpack[Options],
    ) -> Result:
        """Show spills, register pressure and occupancy, the worst kernels first.

        Args:
            top: How many kernels get a closer look, the worst first; JSON and CSV have all [default: 10, in HTML 40]
            all: Give every kernel a closer look
            fast: Leave out register pressure and memory accesses
            verbose: Say which toolkit and options built each kernel
            peak_tflops: The GPU's peak rate: with --peak-gbs, says what each kernel is bound by
            peak_gbs: Its memory bandwidth
            source_root: In HTML, quote source lines from the files under this folder
        """
        return self._command(Result, "report", locals())

    def roofline(
        self,
        *,
        peak_gbs: float | None = None,
        peak_tflops: float | None = None,
        bytes: float | None = None,
        macs: float | None = None,
        precision: Literal["int8", "fp16", "fp32", "fp64"] | None = None,
        datapath: Literal["simt", "simt-int", "simt-fp", "tensor"] | None = None,
        sms: int | None = None,
        clock: float | None = None,
        **options: Unpack[Options],
    ) -> Result:
        """Tell whether memory or arithmetic bounds a kernel on a GPU.

        Args:
            peak_gbs: The memory bandwidth, in place of the device's
            peak_tflops: The peak rate, in place of the device's
            bytes: Its traffic to and from DRAM
            macs: Its multiply-adds
            precision: The type of their inputs [default: int8]
            datapath: Where they run [default: simt]
            sms: Multiprocessors, in place of the device's
            clock: Their clock, in place of the device's boost clock
            device: A product or an architecture [default: the largest GPU that each kernel is built for]
        """
        return self._command(Result, "roofline", locals())

    def sass(self, *, source: bool = False, source_root: Path | None = None, **options: Unpack[Options]) -> Result:
        """List machine code with source lines, loops, live registers and spills.

        Args:
            source: Show the text of source lines, from the files that -lineinfo recorded
            source_root: As --source, with the files looked for under this folder
        """
        return self._command(Result, "sass", locals())

    def sched(self, **options: Unpack[Options]) -> Result:
        """Estimate the cycles per iteration of each loop."""
        return self._command(Result, "sched", locals())

    def schema(self, table: str | None = None) -> Result:
        """Describe the tables and functions.

        Args:
            table: The table or SQL function to describe
        """
        return self._command(Result, "schema", locals())

    def setup(self, tool: Literal["nvcc", "ptxas"]) -> Result:
        """Install nvcc or ptxas, for the machine code of .cu and .ptx files.

        Args:
            tool: nvcc compiles .cu files, and comes with ptxas, which assembles .ptx files. NVIDIA's licence applies
                to both
        """
        return self._command(Result, "setup", locals())

    def size(
        self,
        *,
        top: int | None = None,
        filter: str | None = None,
        sort: Literal["file", "size", "regs", "stack", "smem"] | None = None,
        group: Literal["name", "template"] | None = None,
        mangled: bool = False,
        by_arch: bool = False,
        savings: bool = False,
        **options: Unpack[Options],
    ) -> Result:
        """Show where the bytes go.

        Args:
            top: Rows in each list; JSON is never cut [default: 20 functions, 5 of each kind of waste]
            filter: As --kernel, but ignoring case
            sort: Rank by bytes in the file, by unpacked bytes, or by a resource [default: file]
            group: With `template`, add up the instances of each template [default: name]
            mangled: List functions by their symbols
            by_arch: Rank the functions of each target apart
            savings: Add what dropping each target would save, and the same code under several names
            device: Show which images this GPU loads: sm_103, 12.1 or H100
        """
        return self._command(Result, "size", locals())

    def solve(self, *, top: int | None = None, all: bool = False, **options: Unpack[Options]) -> Result:
        """Propose paddings and swizzles that remove bank conflicts.

        Args:
            top: How many arrays a table lists, those with most to gain first [default: all]
            all: List every array
        """
        return self._command(Result, "solve", locals())

    def survey(
        self, *, top: int | None = None, all: bool = False, profile: Path | None = None, **options: Unpack[Options]
    ) -> Result:
        """Rank the kernels of a library by what they have to gain.

        Args:
            top: How many kernels to list [default: a screenful as a table, else all]
            all: List every kernel, and every instance of a template
            profile: Rank by time: a profile, or a JSON object that maps regexes over kernel names to their shares of
                it
        """
        return self._command(Result, "survey", locals())

    def triton(
        self, *, top: int | None = None, all: bool = False, group: bool = False, **options: Unpack[Options]
    ) -> Result:
        """Compare the variants in a Triton or Inductor cache.

        Args:
            top: How many kernels a table lists, each with all its variants [default: 20]
            all: List every kernel
            group: One row per kernel, with its variants counted
        """
        return self._command(Result, "triton", locals())

    def tune(
        self,
        *,
        where: str | None = None,
        top: int | None = None,
        all: bool = False,
        source_root: Path | None = None,
        **options: Unpack[Options],
    ) -> Result:
        """Compile a kernel under each combination of some macros, and rank the variants by estimated time.

        Args:
            define: A macro and the values to try: BM=64,128
            where: Only the variants for which this SQL over the macros holds: "BM * BN <= 16384"
            threads: The block, as SQL over the macros: "BN / 8, BM / 8"
            grid: The grid, likewise. With it, the variants get times
            smem_dynamic: The bytes of dynamic shared memory, likewise
            top: How many variants of each kernel a table lists, or a page shows in detail [default: 20]
            all: List every variant
            source_root: In HTML, quote source lines from the files under this folder
        """
        return self._command(Result, "tune", locals())

    def tune_regs(self, *, caps: int | Sequence[int] | None = None, **options: Unpack[Options]) -> Result:
        """Build a kernel under a ladder of register caps, and show spills against occupancy.

        Args:
            caps: The values of -maxrregcount to try, besides no cap [default: 24,32,40,48,64,80,96,128,168,255]
        """
        return self._command(Result, "tune-regs", locals())

    def why(
        self, *, addr: int | None = None, top: int | None = None, all: bool = False, **options: Unpack[Options]
    ) -> Result:
        """Show how an address is worked out, and where the analysis lost track of it.

        Args:
            addr: The offset of one access, as `cuxray sass` shows it [default: every access that could not be
                analysed]
            top: How many accesses to show in text [default: 10]
            all: Show every access
        """
        return self._command(Result, "why", locals())

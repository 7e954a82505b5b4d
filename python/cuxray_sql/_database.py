"""Open inputs, and the one way that every call on them takes."""

from __future__ import annotations

import functools
import numbers
import os
import re
from collections.abc import Callable, Generator, Mapping
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, Protocol, SupportsFloat, TypeAlias

from . import _flags, _native
from ._commands import Commands, Kind, Options
from ._errors import CouldNotTell, Error, warn
from ._inputs import File, Input, files, in_memory
from ._progress import wait_for
from ._result import Result, Rows

if TYPE_CHECKING:
    from typing_extensions import Unpack

Arguments = ParamSpec("Arguments")
Value: TypeAlias = "_flags.Shape | _flags.Path | _flags.Macros | _flags.Parameters | SupportsFloat | None"

SCOPE = Options.__optional_keys__
# These have one answer for all formats, and some must not run twice.
RUN_ONCE = ("sql", "run", "gate", "export", "setup", "doctor", "schema", "queries")


class ArrowStream(Protocol):
    def __arrow_c_stream__(self) -> object: ...


class Database(Commands):
    """Some inputs, as `open` gives them. Any number of threads may use it at once.

    It stands for the files as they were when it read them, so open them again after a rebuild.
    """

    def __init__(
        self, inputs: Mapping[str | None, list[File]], options: Mapping[str, object], memory_limit: str | None = None
    ) -> None:
        """The inputs themselves are under `None`, and attached ones under their names."""
        self._inputs = {None: [], **inputs}
        self._options = dict(checked("open", options))
        self._memory_limit = memory_limit
        self._tables = _native.Tables()
        self._opened: tuple[str, _native.Session] | None = None

    def sql(self, query: str, /, **params: Value) -> Result:
        """Runs one or more statements, and gives the rows of the last. `schema` describes the tables.

        Each keyword is the value of a `$name` in the query: a string, a number, a boolean or `None`. One of the
        `Options` that the query does not name applies to this call. What statements create or set lasts.
        """
        return self._answer(Result, "sql", *self._query(query, params))

    def stream(self, query: str, /, **params: Value) -> Generator[Rows, None, None]:
        """As `sql`, but gives the rows in batches, as they are computed, so that they need not fit in memory."""
        for item in wait_for(self._start("sql", *self._query(query, params), streams=True)):
            if isinstance(item, _native.Rows):
                yield Rows(item)
            elif errors := self._heed(item):
                raise CouldNotTell("\n".join(errors))

    def run(self, query: _flags.Path, /, **params: Value) -> Result:
        """Runs a stock query, which `queries` lists, or a `.sql` file. The keywords are its parameters or `Options`."""
        options = {name: params.pop(name) for name in SCOPE & params.keys()}
        words = [_flags.expanded(query), *_flags.words("run", {**self._options, **options})]
        return self._answer(Result, "run", words, parameters(params))

    def register(self, name: str, frame: ArrowStream) -> None:
        """Copies a frame of pandas or Polars, or any other Arrow stream, into a table for `sql` and `run`."""
        if not hasattr(frame, "__arrow_c_stream__"):
            raise TypeError(f"cannot register a {type(frame).__name__}; give a data frame or an Arrow stream")
        self._tables.register(name, frame.__arrow_c_stream__())

    def __repr__(self) -> str:
        paths = [repr(file.path) for file in self._inputs[None]]
        return f"cuxray_sql.open({', '.join(paths + [f'{key}={it!r}' for key, it in self._options.items()])})"

    def _command(self, kind: type[Kind], command: str, arguments: Mapping[str, Any]) -> Kind:
        known = _flags.commands()[command]["arguments"]
        own = {name: it for name, it in arguments.items() if name in known and it is not None}
        options = {**own, **checked(command, arguments.get("options", {}))}
        database = self._beside(options["new"]) if "new" in known else self if "inputs" in known else NOTHING
        # The parser only counts the inputs, since the session has them.
        stand_ins = {"inputs": ["inputs"] * len(self._inputs[None]), "old": "old", "new": "new"}
        if places := {name: it for name, it in stand_ins.items() if name in known}:
            options = {**{name: it for name, it in self._options.items() if name in known}, **options, **places}
        params = parameters(own["param"]) if isinstance(own.get("param"), Mapping) else {}
        if arguments.get("rule") is None:
            return database._answer(kind, command, _flags.words(command, options), params, arguments.get("clauses"))
        import pathlib
        import tempfile

        with tempfile.TemporaryDirectory() as folder:
            pathlib.Path(folder, "rule.sql").write_text(arguments["rule"], encoding="utf-8")
            words = _flags.words(command, {**options, "sql": [options.get("sql", []), folder]})
            return database._answer(kind, command, words, params, arguments["clauses"])

    def _beside(self, new: Database | Input) -> Database:
        if isinstance(new, Database) and new._options != self._options:
            raise Error("both sides must be opened with the same options")
        other = new._files() if isinstance(new, Database) else files(new)
        return Database({"old": self._files(), "new": other}, self._options, self._memory_limit)

    def _query(self, query: str, params: dict[str, Value]) -> tuple[list[str], dict[str, object]]:
        options = {name: params.pop(name) for name in SCOPE & params.keys() if not re.search(rf"\${name}\b", query)}
        return _flags.words("sql", {**self._options, **options, "query": query}), parameters(params)

    def _answer(
        self, kind: type[Kind], command: str, words: list[str], params: dict[str, object], clauses: str | None = None
    ) -> Kind:
        def call(*flags: str) -> _native.Reply:
            [reply] = wait_for(self._start(command, [*flags, *words], params, clauses))
            assert isinstance(reply, _native.Reply)
            return reply

        @functools.cache
        def reply_for(format: str) -> _native.Reply:
            if command in RUN_ONCE or format in ("csv", "jsonl", "parquet"):
                return first
            other = call(f"--format={format}")
            if not errors and (unmet := [text for level, text in other.diagnostics() if level == "error"]):
                raise CouldNotTell("\n".join(unmet))
            return other

        first = call() if command in RUN_ONCE else call("--format=csv")
        paths = [file.path for inputs in self._inputs.values() for file in inputs]
        result = kind(command, first, reply_for, paths, words)
        if errors := self._heed(first):
            error = CouldNotTell("\n".join(errors))
            error.result = result
            raise error
        return result

    def _start(
        self,
        command: str,
        words: list[str],
        params: dict[str, object],
        clauses: str | None = None,
        streams: bool = False,
    ) -> _native.Task[_native.Rows | _native.Reply]:
        return self._session().call(self._tables, [command, *words], clauses, params, streams)

    def _heed(self, reply: _native.Reply) -> list[str]:
        """Keeps what statements have set, and warns. Returns the errors."""
        for name, text in reply.settings():
            option = "flag" if name == "flags" else name
            if option in SCOPE:
                self._options[option] = (text.split(os.pathsep) if name == "rules" else text) if text else None
        diagnostics = reply.diagnostics()
        for level, text in diagnostics:
            if level in ("warning", "not checked"):
                warn(text if level == "warning" else f"{level}: {text}")
        return [text for level, text in diagnostics if level == "error"]

    def _files(self) -> list[File]:
        self._session()
        return self._inputs[None]

    def _session(self) -> _native.Session:
        """Files are read when a query needs them, so after a change of folder their paths are made absolute."""
        here = os.getcwd()
        if self._opened and self._opened[0] != here:
            before = self._inputs
            self._inputs = {
                name: [it if it.held else File(os.path.join(self._opened[0], it.path)) for it in inputs]
                for name, inputs in before.items()
            }
            self._opened = (here, self._opened[1]) if self._inputs == before else None
        if not self._opened:
            paths = {name: [file.path for file in inputs] for name, inputs in self._inputs.items()}
            attached = {name: it for name, it in paths.items() if name is not None}
            self._opened = here, _native.Session(paths[None], attached, self._memory_limit)
        return self._opened[1]


def checked(function: str, options: Mapping[str, object]) -> Mapping[str, object]:
    for name in options.keys() - SCOPE:
        raise TypeError(f"{function}() got an unexpected keyword argument {name!r}")
    return options


def parameters(params: Mapping[str, object]) -> dict[str, object]:
    values = {name: os.fspath(it) if isinstance(it, os.PathLike) else it for name, it in params.items()}
    for name, value in values.items():
        if not isinstance(value, str | SupportsFloat | None) or getattr(value, "ndim", 0) > 0:
            raise TypeError(f"${name} is a {type(value).__name__}; give a string, a number, a boolean or None")
        if isinstance(value, numbers.Integral) and not -(2**63) <= int(value) < 2**63:
            raise Error(f"${name} does not fit a bigint, which is signed and has 64 bits")
    return values


def open(
    *inputs: Input,
    attach: Mapping[str, Input] | None = None,
    memory_limit: int | str | None = None,
    **options: Unpack[Options],
) -> Database:
    """Opens inputs. Images are unpacked only when a query needs them.

    Args:
        inputs: Paths of binaries, wheels, archives, folders, exports, sources or profiles, which may have wildcards;
            the bytes of such a file; kernels of Triton, CuPy or Numba; or finished `torch.profiler` runs.
        attach: More inputs, as `NAME.kernels`, `NAME.images` and so on.
        memory_limit: Spill sorts and aggregations to disk above this size, such as `"512M"`.
        options: The scope and the launch of every call that does not give its own.

    Raises:
        InputError: A file that is named here cannot be read, or holds no CUDA code.
    """
    named: dict[str | None, list[File]] = {name: files(it) for name, it in (attach or {}).items()}
    named[None] = [file for it in inputs for file in files(it)]
    database = Database(named, options, None if memory_limit is None else str(memory_limit))
    list(wait_for(database._session().open(["sql", *_flags.words("sql", {**options, "query": ""})])))
    return database


def demo() -> Database:
    """Opens the example that `cuxray demo` uses, which has some spills."""
    return Database({None: [in_memory({"demo.fatbin": _native.example()})]}, {})


def of_sides(
    method: Callable[Concatenate[Database, Arguments], Kind],
) -> Callable[Concatenate[Database | Input, Arguments], Kind]:
    def function(old: Database | Input, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Kind:
        return method(old if isinstance(old, Database) else Database({None: files(old)}, {}), *args, **kwargs)

    function.__name__, function.__qualname__, function.__doc__ = method.__name__, method.__name__, method.__doc__
    return function  # type: ignore[return-value]  # `Concatenate` cannot say that `old` may be named.


diff = of_sides(Database.diff)
compare = of_sides(Database.compare)

NOTHING = Database({}, {})
caches = NOTHING.caches
doctor = NOTHING.doctor
occupancy = NOTHING.occupancy
queries = NOTHING.queries
schema = NOTHING.schema
setup = NOTHING.setup

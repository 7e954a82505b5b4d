"""What queries and commands give."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from . import _flags, _native, _notebook
from ._errors import Error, Failure

if TYPE_CHECKING:
    import pandas
    import pyarrow

Format: TypeAlias = Literal["table", "json", "jsonl", "csv", "markdown", "html", "sarif", "junit", "editor"]

SHOWN_ROWS = 20
WIDTH = 120


class Rows:
    """Some rows. pandas, Polars, DuckDB and pyarrow read them as an Arrow stream, with no copy, as often as needed."""

    def __init__(self, rows: _native.Rows) -> None:
        self._rows = rows

    @property
    def columns(self) -> list[str]:
        """Their names, in order."""
        return self._rows.columns()

    def to_pylist(self) -> list[dict[str, Any]]:
        """A dict for each row, with `None` for what is unknown. This needs no other package."""
        return self._rows.dicts()

    def to_arrow(self) -> pyarrow.Table:
        """A table that shares their memory. This needs pyarrow."""
        import pyarrow

        return pyarrow.table(self)

    def to_pandas(self) -> pandas.DataFrame:
        """A data frame, whose integers and booleans are `<NA>` where unknown. This needs pandas and pyarrow."""
        import pandas
        import pyarrow

        # NumPy has no missing integer, and a float would round a time in nanoseconds.
        names = [f"{kind}{bits}" for kind in ("Int", "UInt") for bits in (8, 16, 32, 64)]
        types = {pyarrow.type_for_alias(it.lower()): pandas.api.types.pandas_dtype(it) for it in names}
        types[pyarrow.bool_()] = pandas.BooleanDtype()
        return self.to_arrow().to_pandas(types_mapper=types.get)

    def __arrow_c_schema__(self) -> object:
        return self._rows.schema()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._rows.stream()

    def __len__(self) -> int:
        return len(self._rows)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return iter(self.to_pylist())

    def __repr__(self) -> str:
        return self._rows.head(SHOWN_ROWS).table(WIDTH) + self._footer() if self.columns else ""

    def _repr_html_(self) -> str | None:
        return _notebook.table(self.columns, self._rows.head(SHOWN_ROWS).dicts(), self._footer())

    def _footer(self) -> str:
        return f"{SHOWN_ROWS} of {len(self):,} rows" if len(self) > SHOWN_ROWS else ""


class Result(Rows):
    """The answer of a command.

    Its rows are those of `--format csv`, and `print` shows what the program would. A notebook draws the HTML page of
    a command that has one. Formats other than plain rows run queries of their own, when they are first asked for.
    """

    def __init__(
        self,
        command: str,
        reply: _native.Reply,
        reply_for: Callable[[str], _native.Reply],
        inputs: Sequence[str],
        words: Sequence[str],
    ) -> None:
        super().__init__(reply.rows())
        self._command, self._reply, self._reply_for, self._words = command, reply, reply_for, words
        # Any flag may name a file which the command read.
        used = [*inputs, *(word.split("=", 1)[-1] for word in words)]
        self._used = {os.path.realpath(it) for it in used if os.path.isfile(it)}

    @property
    def sql(self) -> str:
        """A script that gives the rows, or nothing if no query does."""
        return self._reply.sql()

    def render(self, format: Format = "table", *, width: int | None = None) -> str:
        """What the program prints with `--format`. With a `width`, a table shortens names to fit it."""
        if str(format) == "parquet":
            raise Error("Parquet is not text; use `write`")
        return self._drawable(format).render(format, width)

    def write(self, path: _flags.Path, format: Format | Literal["parquet"] | None = None) -> None:
        """Writes a file as `-o` does: whole or not at all, never over an input, and by default as its extension says."""
        path = _flags.expanded(path)
        if os.path.realpath(path) in self._used:
            raise Error(f"{path}: will not write over a file that this command uses")
        name = format or _native.format_of(path)
        self._drawable(name).write(name, path)

    def __str__(self) -> str:
        return self.render(width=WIDTH).rstrip("\n")

    def _repr_html_(self) -> str | None:
        if "html" in self._formats():
            return _notebook.frame(self.render("html"))
        return super()._repr_html_() if self._command in ("sql", "run") else _notebook.text(str(self))

    def _formats(self) -> Sequence[str]:
        arguments = _flags.commands()[self._command]["arguments"]
        return arguments.get("format", _flags.commands()["sql"]["arguments"]["format"])["choices"]

    def _drawable(self, format: str) -> _native.Reply:
        if format not in self._formats():
            raise Error(f"`{self._command}` cannot be written as {format}; it has {', '.join(self._formats())}")
        return self._reply_for(format)


class Verdict(Result):
    """The answer of a command that passes or fails its inputs. It is true if they passed, however many rows it has."""

    @property
    def passed(self) -> bool:
        """Whether the program would exit with 0. It is an `Error` to ask a call that could not have failed."""
        if missing := self._missing_criteria():
            raise Error(f"`{self._command}` judges nothing without {' or '.join(missing)}")
        return self._reply.has_passed()

    def check(self) -> None:
        """Raises `Failure`, an `AssertionError` that lists what was found, unless it passed."""
        __tracebackhide__ = True
        if not self.passed:
            raise Failure("\n\n".join([self._summary(), self.render(width=2 * WIDTH).rstrip("\n")]))

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        # pytest shows one short line of it.
        return super().__repr__() if self._missing_criteria() else f"<{self._summary()}>"

    def _missing_criteria(self) -> list[str]:
        """The keywords that would let it fail, if it has such and none was given."""
        if any(word.startswith("--fail-on") for word in self._words):
            return []
        return [f"`{it}`" for it in _flags.commands()[self._command]["arguments"] if it.startswith("fail_on")]

    def _summary(self) -> str:
        if self.passed:
            return f"{self._command} passed"
        found = [text for level, text in self._reply.diagnostics() if level == "failed"]
        if self._command == "gate":
            rows = [row for row in self if row["status"] != "unknown"]
            found = [": ".join(filter(None, [row["name"], row["message"]])) for row in rows]
        more = f", and {len(found) - 1} more" if found[1:] else ""
        return ": ".join([f"{self._command} failed", *found[:1]]) + more

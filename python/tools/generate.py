"""Writes `cuxray_sql/_commands.py` from the program's own description of its commands.

    python python/tools/generate.py

The wheel must be installed, and built from the same commit. A test fails if the file is out of date.
"""

import json
import subprocess
import sys
import textwrap
from pathlib import Path

from cuxray_sql._flags import Argument, Command, commands

TARGET = Path(__file__).parents[1] / "cuxray_sql/_commands.py"

# These are of use only at a shell, or to an editor.
LEFT_OUT = {"repl", "completions", "man", "lsp"}
# `_database.py` has these, since their keywords are the parameters of a query.
BY_HAND = {"sql", "run", "demo"}
# `open` takes the first line, and a result's `render`, `write` and `sql` stand for the rest.
ELSEWHERE = {"inputs", "old", "attach", "memory_limit"}
ELSEWHERE |= {"format", "json", "output", "sarif", "junit", "markdown", "show_sql"}
ELSEWHERE |= {"color", "no_color", "full_names", "stats"}
# The command that has the shared options and no others.
PLAIN = "ls"

TYPES = {"bool": "bool", "integer": "int", "float": "float", "path": "Path", "shape": "Shape", "text": "str"}
MAPPINGS = {"pair": "Pairs", "macro": "Macros", "parameter": "Parameters"}
# A command line has no room for these.
GATE = {
    "clauses": 'Such as "regs<=168, spill_bytes==0"',
    "rule": "The text of a query, of which each returned row is a violation",
}

HEAD = '''"""The commands as methods. `python/tools/generate.py` writes this file."""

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

'''
BASE = """
class Commands:
    def _command(self, kind: type[Kind], command: str, arguments: Mapping[str, Any]) -> Kind:
        raise NotImplementedError
"""


def offered(command: Command) -> dict[str, Argument]:
    return {name: it for name, it in command["arguments"].items() if name not in ELSEWHERE}


def annotation(argument: Argument) -> str:
    if argument["name"] == "new":
        return "Database | Input"
    if argument["type"] in MAPPINGS:
        return MAPPINGS[argument["type"]]
    one = f"Literal{json.dumps(argument['choices'])}" if argument["choices"] else TYPES[argument["type"]]
    return f"{one} | Sequence[{one}]" if argument["is_repeated"] else one


def parameter(argument: Argument) -> str:
    default = "" if argument["is_required"] else " = False" if argument["type"] == "bool" else " | None = None"
    return f"{argument['name']}: {annotation(argument)}{default}"


def docstring(summary: str, heading: str, entries: dict[str, str | None], indent: str) -> str:
    lines = [summary.rstrip(".") + ".", *(["", heading] if entries else [])]
    for name, text in entries.items():
        lines += textwrap.wrap(f"{name}: {text}", 110, initial_indent="    ", subsequent_indent="        ")
    text = "\n".join(lines).replace("\\", "\\\\")
    return textwrap.indent(f'"""{text}\n"""\n', indent)


def options(scope: dict[str, Argument]) -> str:
    """Each has the types of all commands, since `tune` takes SQL where others take numbers."""
    summary = "What chooses kernels, and says how they are compiled and launched. Most commands take these"
    text = "class Options(TypedDict, total=False):\n"
    text += docstring(summary, "Keys:", {name: it["help"] for name, it in scope.items()}, "    ") + "\n"
    takers = [it["arguments"] for it in commands().values() if scope.keys() <= it["arguments"].keys()]
    for name in scope:
        text += f"    {name}: {' | '.join(dict.fromkeys(annotation(it[name]) for it in takers))} | None\n"
    return text


def method(name: str, command: Command, scope: dict[str, Argument]) -> str:
    arguments = offered(command)
    shared = scope if scope.keys() <= arguments.keys() else {}
    own = [it for key, it in arguments.items() if key not in shared]
    extra = GATE if name == "gate" else {}
    positional = [parameter(it) for it in own if it["is_positional"]]
    keywords = [parameter(it) for it in own if not it["is_positional"]]
    if extra:
        positional, keywords = ["clauses: str | None = None"], ["rule: str | None = None", *keywords]
    parameters = ["self", *positional, *(["*"] if keywords else []), *keywords]
    parameters += ["**options: Unpack[Options]"] if shared else []
    # A shared option is described where it means something else.
    described = {
        key: it["help"] for key, it in arguments.items() if key not in shared or it["help"] != shared[key]["help"]
    }
    kind = "Verdict" if name == "gate" or any(it.startswith("fail_on") for it in arguments) else "Result"
    return (
        f"\n    def {name.replace('-', '_')}({', '.join(parameters)}) -> {kind}:\n"
        + docstring(command["about"], "Args:", {**extra, **described}, " " * 8)
        + f'        return self._command({kind}, "{name}", locals())\n'
    )


def source() -> str:
    scope = offered(commands()[PLAIN])
    methods = [method(name, it, scope) for name, it in sorted(commands().items()) if name not in LEFT_OUT | BY_HAND]
    text = HEAD + options(scope) + BASE + "".join(methods)
    formatter = [sys.executable, "-m", "ruff", "format", "--no-cache", "--stdin-filename", str(TARGET)]
    return subprocess.run(formatter, input=text, capture_output=True, text=True, check=True).stdout


if __name__ == "__main__":
    TARGET.write_text(source())

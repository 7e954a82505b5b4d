"""Keyword arguments as the flags of a command line, which the program's own parser then checks."""

from __future__ import annotations

import functools
import json
import os
from collections.abc import Iterable, Mapping, Sequence
from collections.abc import Set as AbstractSet
from typing import TypeAlias, TypedDict

from . import _native

Path: TypeAlias = "str | os.PathLike[str]"
Scalar: TypeAlias = str | int | float | bool
Shape: TypeAlias = int | str | Sequence[int | str]
Pairs: TypeAlias = Mapping[str, Scalar] | str | Sequence[str]
Macros: TypeAlias = Mapping[str, Scalar | Sequence[Scalar] | None] | str | Sequence[str]
Parameters: TypeAlias = Mapping[int, float] | Mapping[str, float] | Mapping[int | str, float] | str | Sequence[str]


class Argument(TypedDict):
    """As `src/embed/options.rs` describes it."""

    name: str
    is_positional: bool
    is_required: bool
    is_repeated: bool
    type: str
    value_name: str | None
    choices: list[str]
    help: str | None


class Command(TypedDict):
    about: str
    arguments: dict[str, Argument]


@functools.cache
def commands() -> dict[str, Command]:
    return {
        name: {"about": command["about"], "arguments": {it["name"]: it for it in command["arguments"]}}
        for name, command in json.loads(_native.commands()).items()
    }


def words(command: str, options: Mapping[str, object]) -> list[str]:
    """The flags, and then the positional arguments. `None` and `False` stand for an option that is not given."""
    flags, positional = [], []
    for name, value in options.items():
        argument = commands()[command]["arguments"][name]
        if value is None or value is False:
            continue
        if wanted := expected(argument, value):
            raise TypeError(f"`{name}` takes {wanted}, and not a {type(value).__name__}")
        flag = "--" + name.replace("_", "-")
        if argument["type"] == "bool":
            flags += [flag] if value else []
            continue
        texts = [hex(value)] if argument["value_name"] == "HEX" and isinstance(value, int) else items(value)
        if argument["type"] == "path" or argument["value_name"] == "DIR":
            texts = [expanded(text) for text in texts]
        if argument["is_positional"]:
            positional += texts
        elif texts:
            flags += [f"{flag}={text}" for text in (texts if argument["is_repeated"] else [",".join(texts)])]
    return [*flags, "--", *positional]


def expected(argument: Argument, value: object) -> str | None:
    """What an argument takes, if the text of this value would mean something else."""
    if argument["type"] == "bool":
        return None if value in (True, False) else "True or False"
    if argument["value_name"] == "REGEX":
        return None if isinstance(value, str) else 'one regular expression as a string, such as "a|b"'
    if argument["name"] in ("threads", "grid"):
        return "its sizes in order" if isinstance(value, AbstractSet) else None
    is_several = isinstance(value, Iterable) and not isinstance(value, str | bytes)
    return "one value" if is_several and not argument["is_repeated"] else None


def expanded(path: Path) -> str:
    """Takes `~` as a shell would, unless a file has this very name."""
    return os.fspath(path) if os.path.lexists(path) else os.path.expanduser(path)


def items(value: object) -> list[str]:
    if isinstance(value, Mapping):
        return [str(key) if it is None else f"{key}={','.join(items(it))}" for key, it in value.items()]
    if isinstance(value, bool):
        return [str(value).lower()]
    if isinstance(value, str | bytes | os.PathLike):
        return [os.fsdecode(value)]
    if isinstance(value, Iterable):
        return [text for it in value for text in items(it)]
    return [str(value)]

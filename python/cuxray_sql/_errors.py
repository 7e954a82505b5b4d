"""Exceptions and warnings."""

from __future__ import annotations

import re
import sys
import warnings
from typing import TYPE_CHECKING

from . import _flags

if TYPE_CHECKING:
    from types import FrameType

    from ._result import Result


class Error(Exception):
    """cuxray could not give an answer. The program would exit with 2."""

    def __str__(self) -> str:
        return in_python_words(self.args[0])


class InputError(Error):
    """An input cannot be used. The message names it, and the cause."""

    @property
    def path(self) -> str:
        """The file, reaching into archives as `x.whl!pkg/_C.so`."""
        return str(self.args[1])

    def __str__(self) -> str:
        return str(self.args[0])


class CompileError(InputError):
    """A source file does not compile. The message has all that the compiler said."""


class CouldNotTell(Error):
    """A command ran, but did not see all that its answer rests on."""

    result: Result | None = None
    """What it did find."""

    def __reduce__(self) -> tuple[object, ...]:
        # A result cannot be pickled.
        return type(self), self.args


class Failure(AssertionError):
    """`Verdict.check` found something. The message lists it."""


class CuxrayWarning(UserWarning):
    """Something is missing from an answer, such as a file in a folder that could not be read."""


def in_python_words(message: str) -> str:
    """Spells as keyword arguments the switches that a message suggests, and the flags that the parser quotes."""
    arguments = (it for command in _flags.commands().values() for it in command["arguments"].values())
    switches = {it["name"] for it in arguments if it["type"] == "bool"}

    def keyword(flag: re.Match[str]) -> str:
        name = flag["name"].replace("-", "_")
        return f"`{name}`" if flag["quote"] else f"{name}=True" if name in switches else flag[0]

    return re.sub(r"(?<!\S)(?P<quote>')?--(?P<name>[a-z][a-z-]*)(?(quote)( <[^']*)?')", keyword, message)


def warn(message: str) -> None:
    """Warns at the line of the user's that called this package."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    warnings.warn(in_python_words(message), CuxrayWarning, stacklevel=level)

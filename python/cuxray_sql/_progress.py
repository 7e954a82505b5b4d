"""Waiting for the native module's work, with its progress shown."""

from __future__ import annotations

import sys
import threading
import time
from collections.abc import Generator
from typing import Any, TypeVar

from . import _native

Item = TypeVar("Item")

TICK_SECONDS = 0.1
# A bar shows only for work that takes longer than this.
PATIENCE_SECONDS = 0.4
WIDTH = 30


def wait_for(task: _native.Task[Item]) -> Generator[Item, None, None]:
    """Yields what a task gives. Ctrl-C cancels it, as does closing the generator."""
    bar = Bar()
    try:
        while True:
            item = task.next(TICK_SECONDS)
            if item is None:
                bar.show(*task.progress())
            else:
                bar.hide()
                yield item
    except StopIteration:
        return
    except BaseException:
        task.cancel()
        raise
    finally:
        bar.hide()


class Bar:
    """One line, in a notebook's output or on a terminal. Only the main thread draws."""

    def __init__(self) -> None:
        self._quiet_since = time.monotonic()
        self._display: Any = None
        self._line = ""

    def show(self, stage: str, done: int, total: int) -> None:
        is_main = threading.current_thread() is threading.main_thread()
        if is_main and time.monotonic() - self._quiet_since >= PATIENCE_SECONDS:
            filled = "=" * (WIDTH * done // max(total, 1))
            self._draw(f"{stage} [{filled:{WIDTH}}] {100 * done // total}%" if total else f"working, {done} {stage}")

    def hide(self) -> None:
        self._draw("")
        self._quiet_since = time.monotonic()

    def _draw(self, line: str) -> None:
        if line == self._line:
            return
        ipython = sys.modules.get("IPython")
        if ipython and hasattr(ipython.get_ipython(), "kernel"):
            self._display = self._display or ipython.display.display({"text/plain": ""}, raw=True, display_id=True)
            self._display.update({"text/plain": line}, raw=True)
        elif sys.stderr and sys.stderr.isatty():
            print(f"\r{line:{len(self._line)}}", end="\r", file=sys.stderr, flush=True)
        self._line = line

"""The program `cuxray`, which is inside the native module."""

import os
import signal
import sys
from typing import NoReturn

from . import _native


def main() -> NoReturn:
    # Python's handler only sets a flag, which nothing would look at. An ignored signal stays ignored.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    words = sys.argv[1:]
    if os.name == "nt":
        # Windows leaves wildcards to the program.
        import glob

        words = [path for word in words for path in sorted(glob.glob(word)) or [word]]
    _native.main(["cuxray", *words])


if __name__ == "__main__":
    main()

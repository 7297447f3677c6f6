"""`python -m memtide` is the program `memtide`."""

import os
import signal
import sys

from memtide._commands import Error, program


def main() -> None:
    # Python ignores these two, and a recorded job would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    try:
        os.execv(program(), ["memtide", *sys.argv[1:]])
    except (Error, OSError) as error:
        print(f"memtide: {error}", file=sys.stderr)
        sys.exit(2)


if __name__ == "__main__":
    main()

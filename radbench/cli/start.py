"""Where the `radbench` command starts."""

import gc
import sys


def start() -> None:
    try:
        from radbench.cli.main import main

        main()
    except KeyboardInterrupt:  # before the command has begun, and so before it handles Ctrl-C itself
        sys.exit(130)
    finally:
        gc.freeze()  # or Python would search all objects for garbage several times as it ends

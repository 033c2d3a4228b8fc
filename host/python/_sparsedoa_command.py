"""The entry point of the `sparsedoa` command in a wheel.

The executable is in the package directory, beside the modules that it loads. This file is outside
the package, so that the command does not import NumPy.
"""

import os
import signal
import sys


def run_command() -> None:
    # Python ignores these signals, and exec would preserve that.
    for signal_number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(signal_number, signal.SIG_DFL)
    os.execv(os.path.join(os.path.dirname(__file__), "sparsedoa", "sparsedoa"), sys.argv)

"""What this installation runs on."""

import sys

import numpy as np

from occamx._native import ISA, core


def show_config() -> None:
    """Print the version, the compiled core in use and the default number of threads."""
    from occamx import __version__

    print(f"occamx   {__version__}")
    print(f"core     {'x86-64-v3 (AVX2, FMA)' if ISA == 'v3' else ISA}")
    print(f"threads  {core.usable_cores()}")
    print(f"python   {sys.version.split()[0]}")
    print(f"numpy    {np.__version__}")

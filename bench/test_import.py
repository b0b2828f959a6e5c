import subprocess
import sys

from bench.harness import OURS, race


@race("`import occamx`, in a new interpreter", {"`import numpy`": 1 / 1.3})
def test_import():
    def importing(module):
        return lambda: subprocess.run([sys.executable, "-c", f"import {module}"], check=True)

    return {OURS: importing("occamx"), "`import numpy`": importing("numpy")}

"""Turns the measurements of a run into the tables of docs/benchmarks.md."""

import os
import platform
import re
import shutil
import subprocess
from collections.abc import Iterable, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

from bench.harness import OURS
from occamx._native import ISA, core

PAGE = Path(__file__).parents[1] / "docs" / "benchmarks.md"
_PEERS = "arch dynesty faiss-imputer glum numba numpy pandas polars scikit-learn scipy statsmodels"
_R_VERSIONS = """
peers <- c("base", "BMS", "bridgesampling", "leaps", "MASS", "mclust")
found <- installed.packages()
found <- found[found[, "Package"] %in% peers, , drop = FALSE]
cat(paste(sub("base", "R", found[, "Package"]), found[, "Version"]), sep = ", ")
"""


def tables(properties: Sequence[tuple[str, Any]]) -> str:
    """Markdown for the timings and figures that one benchmark module recorded."""
    timings = [entry for kind, entry in properties if kind == "timing"]
    ours = {entry["job"]: entry for entry in timings if entry["contender"] == OURS}
    races = []
    for job, our in ours.items():
        start = [job, _duration(our["seconds"]), f"{our['megabytes']:.0f} MB"]
        peers = [entry for entry in timings if entry["job"] == job and entry is not our]
        for peer in peers:
            ratio, goal = peer["seconds"] / our["seconds"], peer["goal"]
            verdict = "" if goal is None else _against(f"{round(goal, 2):,g}x", ratio >= goal)
            times = f"{ratio:,.0f}x" if ratio >= 100 else f"{ratio:.3g}x"
            races.append([*start, peer["contender"], _duration(peer["seconds"]), times, verdict])
            start = ["", "", ""]
        if not peers:
            races.append([*start, "", "", "", ""])
    figures = [
        [entry["what"], entry["value"], _against(entry["goal"], entry["met"])]
        for kind, entry in properties
        if kind == "figure"
    ]
    parts = [
        _table(["Job", OURS, "Added memory", "Peer", "Its time", "Ratio", "Goal"], races),
        _table(["What", "Measured", "Goal"], figures),
    ]
    return "\n\n".join(filter(None, parts))


def machine() -> str:
    """Markdown for the hardware and for the peers' versions."""
    cpu = Path("/proc/cpuinfo").read_text().split("model name\t: ")[-1].splitlines()[0]
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    in_r = "not installed"
    if shutil.which("Rscript"):
        in_r = subprocess.check_output(["Rscript", "-"], input=_R_VERSIONS, text=True)
    return (
        f"- Machine: {cpu}, {core.usable_cores()} cores, {memory:.0f} GiB, {platform.system()}; "
        f"Python {platform.python_version()}; the {ISA} core.\n"
        f"- Python peers: {', '.join(f'{name} {version(name)}' for name in _PEERS.split())}.\n"
        f"- R peers: {in_r}."
    )


def write_section(topic: str, markdown: str) -> None:
    """Replace what stands between the topic's two markers on the page."""
    start, end = f"<!-- {topic} -->", f"<!-- /{topic} -->"
    section = f"{start}\n{markdown}\n{end}"
    page, found = re.subn(
        f"{start}.*{end}", lambda _: section, PAGE.read_text("utf-8"), flags=re.DOTALL
    )
    PAGE.write_text(page if found else f"{page}\n## {topic}\n\n{section}\n", "utf-8")


def _against(goal: str, met: bool) -> str:
    return goal if met else f"{goal} (**not met**)"


def _duration(seconds: float) -> str:
    for unit, size in (("s", 1.0), ("ms", 1e-3)):
        if seconds >= 0.9995 * size:
            return f"{float(f'{seconds / size:.3g}'):,g} {unit}"
    return f"{seconds * 1e6:.3g} µs"


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows]]
    return "\n".join(lines) if len(lines) > 2 else ""

"""Declares a race between occamx and its peers as a set of pytest-benchmark tests."""

import ctypes
import shutil
import subprocess
import time
from collections.abc import Callable, Collection, Iterable, Mapping
from pathlib import Path
from typing import Any

import pytest
from threadpoolctl import ThreadpoolController

OURS = "occamx"
_SECONDS_PER_CONTENDER = 0.6
# A virtual machine may hand freed pages to its host, and the first calls then pay to get them back.
_SECONDS_TO_WARM_UP = 0.2

Contenders = Mapping[str, Callable[[], object]]


class OwnTime(float):
    """Seconds that a contender measured itself, to leave out the start-up of another process."""


def race(
    title: str,
    goals: Mapping[str, float | None],
    *,
    cases: Iterable[Mapping[str, Any]] = ({},),
    once: Collection[str] = (),
) -> Callable[[Callable[..., Contenders]], Callable[..., None]]:
    """Turn a function that prepares the contenders of one job into a test for each of them.

    The function takes a case's items and returns {name: call}, with `OURS` among the names.
    `title` is formatted with the case. `goals` gives for each peer how many times faster we mean to
    be, or None to only report. Contenders named in `once` are slow, and run once without warm-up.
    `--quick` runs the first case alone, without those.
    """
    runs = [
        pytest.param(
            case,
            contender,
            id=f"{title.format(**case)}-{contender}",
            marks=[pytest.mark.quick] if index == 0 and contender not in once else [],
        )
        for index, case in enumerate(cases)
        for contender in [OURS, *goals]
    ]

    def decorate(prepare: Callable[..., Contenders]) -> Callable[..., None]:
        @pytest.mark.parametrize(("case", "contender"), runs)
        def test(benchmark: Any, request: Any, case: Any, contender: str) -> None:
            benchmark.group = title.format(**case)
            call = prepare(**case)[contender]
            if request.config.getoption("--quick"):
                benchmark.pedantic(call)
                return
            timing = _measure(benchmark, call, once=contender in once)
            entry = {"job": benchmark.group, "contender": contender, "goal": goals.get(contender)}
            request.node.user_properties.append(("timing", entry | timing))

        return test

    return decorate


def with_one_blas_thread(call: Callable[[], object]) -> Callable[[], object]:
    """Often a peer's fastest setting: BLAS threads can compete with its OpenMP threads."""
    pools = ThreadpoolController()

    def limited() -> object:
        with pools.limit(limits=1, user_api="blas"):
            return call()

    return limited


def run_r(packages: Iterable[str], setup: str, timed: str) -> OwnTime:
    """Time the R expression `timed`, or skip the benchmark if R or a package is missing."""
    loads = "".join(f"if (!require({name})) quit(status = 3)\n" for name in packages)
    script = f'{loads}{setup}\ncat("\\n", system.time({{{timed}}})[["elapsed"]])'
    if shutil.which("Rscript") is None:
        pytest.skip("the peer needs R, which is not installed")
    run = subprocess.run(["Rscript", "-"], input=script, capture_output=True, text=True)
    if run.returncode == 3:
        pytest.skip(f"the peer needs R packages that are not installed: {packages}")
    assert run.returncode == 0, run.stderr
    return OwnTime(run.stdout.split()[-1])


def _measure(benchmark: Any, call: Callable[[], object], *, once: bool) -> dict[str, float]:
    rounds = iterations = 1
    if not once:
        call()  # compiles, imports and fills caches
    ctypes.CDLL(None).malloc_trim(
        0
    )  # memory kept from earlier calls would hide what this one needs
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak resident size
    resident = _peak_megabytes()
    if not once:
        warm = time.perf_counter() + _SECONDS_TO_WARM_UP
        seconds = _time(call)
        megabytes = _peak_megabytes() - resident
        while time.perf_counter() < warm:
            seconds = _time(call)
        iterations = max(1, int(1e-3 / seconds))
        rounds = max(3, int(_SECONDS_PER_CONTENDER / (seconds * iterations)))
    result = benchmark.pedantic(call, rounds=rounds, iterations=iterations)
    if once:
        megabytes = _peak_megabytes() - resident
    seconds = float(result) if isinstance(result, OwnTime) else benchmark.stats.stats.median
    return {"seconds": seconds, "megabytes": megabytes}


def _time(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def _peak_megabytes() -> float:
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1024

"""Collects what the benchmarks measure, prints it and, on request, writes it to the docs."""

from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest

from bench import chart, report


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--write-docs", action="store_true", help="rewrite docs/benchmarks.md")
    parser.addoption("--quick", action="store_true", help="only check that each job still runs")


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    if config.getoption("--quick"):
        items[:] = [item for item in items if item.get_closest_marker("quick")]


@pytest.fixture
def figure(record_property: Any) -> Callable[..., None]:
    """Record a measurement that is not a time: `figure(what, value, goal=..., met=...)`."""

    def record(what: str, value: str, *, goal: str = "", met: bool = True) -> None:
        record_property("figure", {"what": what, "value": value, "goal": goal, "met": met})

    return record


@pytest.hookimpl(trylast=True)
def pytest_terminal_summary(terminalreporter: Any, config: pytest.Config) -> None:
    recorded = defaultdict(list)
    for outcome in terminalreporter.stats.get("passed", []):
        recorded[Path(outcome.fspath).stem.removeprefix("test_")] += outcome.user_properties
    for topic, properties in recorded.items():
        if markdown := report.tables(properties):
            terminalreporter.write(f"\n## {topic}\n\n{markdown}\n")
            if config.getoption("--write-docs"):
                report.write_section(topic, markdown)
    if config.getoption("--write-docs"):
        report.write_section("machine", report.machine())
        chart.draw()

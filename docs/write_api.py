"""Writes api.md from the docstrings: run `python docs/write_api.py` after changing one."""

import inspect
from pathlib import Path
from typing import Any

import occamx as ox

PAGE = Path(__file__).with_name("api.md")
INTRODUCTION = """# API reference

Every public function and class, with its defaults. `help(name)` describes each argument, and
[guide.md](guide.md) leads to the methods and results. Written by `docs/write_api.py`.
"""


def entry(prefix: str, name: str, value: Any) -> str:
    signature = inspect.signature(value)
    bare = [each.replace(annotation=each.empty) for each in signature.parameters.values()]
    summary = " ".join((inspect.getdoc(value) or "").split("\n\n")[0].split())
    return f"- **`{prefix}.{name}`**`{inspect.Signature(bare)}`\\\n  {summary}"


def is_called_by_users(value: Any) -> bool:
    return callable(value) and value is not ox.OccamWarning and not hasattr(value, "_report")


def page() -> str:
    sections = [INTRODUCTION]
    for prefix in ("ox", "ox.evidence", "ox.impute", "ox.pac", "ox.require", "ox.streams"):
        module = ox if prefix == "ox" else getattr(ox, prefix.removeprefix("ox."))
        names = [name for name in module.__all__ if module is ox or name not in ox.__all__]
        public = {name: getattr(module, name) for name in sorted(names, key=str.lower)}
        entries = [entry(prefix, *item) for item in public.items() if is_called_by_users(item[1])]
        sections.append(f"## `{prefix}`\n\n" + "\n".join(entries) + "\n")
    return "\n".join(sections)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")

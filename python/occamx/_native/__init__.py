"""Loads the one compiled core that suits this CPU."""

import os
from importlib import import_module
from typing import TYPE_CHECKING

from occamx._native._cpu import best_isa

__all__ = ["ISA", "core"]

ISA = os.environ.get("OCCAMX_ISA") or best_isa()
if ISA not in (_runnable := sorted({"baseline", best_isa()})):
    raise ImportError(f"OCCAMX_ISA is {ISA!r}, but this machine can run only {_runnable}")

if TYPE_CHECKING:
    from occamx._native import _core as core
else:
    core = import_module(f"occamx._native.{ISA}._core")

"""Loads a package's public names on first use, so that no one pays for imports they never need."""

import sys
from collections.abc import Callable, Mapping, Sequence
from importlib import import_module


def lazy_exports(
    package: str, names: Mapping[str, Sequence[str]], modules: Mapping[str, str] | None = None
) -> tuple[Callable[[str], object], Callable[[], list[str]]]:
    """A package's `__getattr__` and `__dir__`.

    `names` lists what each submodule provides, and `modules` maps a public name to a whole
    submodule. Type checkers cannot follow this, so repeat the imports under `TYPE_CHECKING`.
    """
    homes = {name: module for module, provided in names.items() for name in provided}
    whole = modules or {}
    namespace = vars(sys.modules[package])

    def load(name: str) -> object:
        if name in whole:
            namespace[name] = import_module(f"{package}.{whole[name]}")
        elif name in homes:
            namespace[name] = getattr(import_module(f"{package}.{homes[name]}"), name)
        else:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return namespace[name]

    return load, lambda: list(namespace["__all__"])

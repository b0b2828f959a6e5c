import ast
import multiprocessing
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import occamx as ox
from occamx._native import ISA, core
from occamx._runtime import ProgressBar, kernel_seed, thread_count, workers


def python(code, **environment):
    command = [sys.executable, "-c", code]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)


def threaded_call():
    return ox.streams.simulate(5000, 600, random_state=0, n_jobs=3).ratio_sd[-1]


def test_the_array_kernels_load_numpy_only():
    run = python(
        "import sys, occamx as ox\n"
        "ox.streams.running_diff([1]), ox.streams.simulate(2, 2), ox.impute.ring([1, None])\n"
        "ox.pac.simulate_survival(2, 2, 0.1), ox.pac.sample_size(2, epsilon=0.1, delta=0.1)\n"
        "print(*sys.modules)"
    )
    loaded = set(run.stdout.split())
    assert "numpy" in loaded, run.stderr
    assert not loaded & {"scipy", "sklearn", "narwhals", "joblib", "tqdm", "matplotlib", "pandas"}


# A layer may import only from those before it.
LAYERS = [
    ["_types", "_native", "_lazy", "_warnings", "_cluster", "_waiting"],
    ["_convert", "_report", "_config"],
    ["_runtime"],
    ["streams", "pac", "ranking", "evidence"],
    ["impute", "families", "subsets"],
]


def test_imports_run_one_way():
    depth = {name: i for i, layer in enumerate(LAYERS) for name in layer}
    package = Path(ox.__file__).parent
    for path in set(package.rglob("*.py")) - {package / "__init__.py"}:
        own = path.relative_to(package).parts[0].removesuffix(".py")
        used = set(re.findall(r"(?:from|import) occamx\.(\w+)", path.read_text("utf-8"))) - {own}
        assert [name for name in used if depth[name] >= depth[own]] == [], path


def test_the_core_leaves_floating_point_alone():
    # Linking with fast-math would make the whole process flush these to zero.
    tiny = np.array([5e-324, np.nan, 5e-324])
    assert (ox.impute.ring(tiny) * 2).view(np.int64).tolist() == [2, 2, 2]


def test_the_environment_picks_the_core_and_caps_the_threads():
    show = "import occamx; occamx.show_config()"
    lines = python(show, OCCAMX_ISA=ISA, OMP_NUM_THREADS="1").stdout.splitlines()
    config = dict(line.split(maxsplit=1) for line in lines)
    assert ISA in config["core"]
    assert config["threads"] == "1"
    assert "OCCAMX_ISA is 'v9'" in python(show, OCCAMX_ISA="v9").stderr


def test_every_public_name_loads():
    assert all(getattr(ox, name) is not None for name in dir(ox))
    with pytest.raises(AttributeError, match="no attribute 'rnak'"):
        _ = ox.rnak


@pytest.mark.parametrize(
    "stub",
    sorted((Path(ox.__file__).parent / "_native/_core").glob("*.pyi")),
    ids=lambda path: path.stem,
)
def test_the_stub_names_what_the_core_has(stub):
    module = core if stub.stem == "__init__" else getattr(core, stub.stem)
    body = ast.parse(stub.read_text()).body
    declared = {node.name for node in body if isinstance(node, ast.FunctionDef | ast.ClassDef)}
    bound = {name for name, value in vars(module).items() if callable(value)}
    assert {name for name in declared if name[0] != "_"} == bound


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_can_use_threads_too():
    expected = threaded_call()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(threaded_call).get(timeout=30) == expected


def test_calls_from_several_python_threads():
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(lambda _: threaded_call(), range(8))) == {threaded_call()}


def test_threads_leave_the_callers_affinity_alone():
    before = thread_count(None)
    for _ in range(200):
        ox.streams.running_diff(np.ones(600_000, bool), n_jobs=4)
    assert thread_count(None) == before


def test_progress_rises_and_an_error_in_it_stops_the_kernel():
    fractions = []

    def watch(fraction):
        fractions.append(fraction)
        if len(fractions) == 4:
            raise LookupError

    with pytest.raises(LookupError):
        core.pac.survive_equal(3141, 0.25, core.pac.Plan(27, 10**10, 0), workers(2, watch))
    assert 0 <= fractions[0] < fractions[-1] < 1


@pytest.mark.parametrize(("progress", "drawn"), [(True, True), (False, False), (None, False)])
def test_a_bar_is_drawn_off_a_terminal_only_on_request(capsys, progress, drawn):
    with ProgressBar("counting", progress) as bar:
        bar(0.5)
    assert ("counting" in capsys.readouterr().err) == drawn


def test_a_bar_appears_on_a_terminal_once_the_work_is_slow(capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    with ProgressBar("counting", None) as bar:
        bar(0.1)
        assert not capsys.readouterr().err
        monkeypatch.setattr("occamx._runtime._SECONDS_BEFORE_BAR", -1)
        bar(0.2)
    assert "counting" in capsys.readouterr().err


def test_n_jobs():
    cores = thread_count(None)
    assert [thread_count(n) for n in (3, -1, -2, -999)] == [3, cores, max(1, cores - 1), 1]
    with pytest.raises(ValueError, match="n_jobs"):
        thread_count(0)


def test_seeds():
    rng = np.random.default_rng(1)
    assert kernel_seed(rng) == kernel_seed(np.random.default_rng(1)) != kernel_seed(rng)
    assert kernel_seed(None) != kernel_seed(None)
    with pytest.raises(TypeError, match="random_state"):
        kernel_seed("1")

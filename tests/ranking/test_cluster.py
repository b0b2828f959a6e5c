"""The same answer from processes and from a Dask cluster on loopback."""

import os
from multiprocessing import forkserver

import dask
import joblib
import numpy as np
import pytest
from distributed import Client, LocalCluster
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.tree import ExtraTreeRegressor

import occamx as ox

X = np.random.default_rng(0).normal(size=(300, 3))
Y = X[:, 0] + np.random.default_rng(1).normal(size=300)
MODELS = {
    **{alpha: make_pipeline(StandardScaler(), Ridge(alpha)) for alpha in (0.1, 1.0, 10.0)},
    0.0: ExtraTreeRegressor(),
}


@pytest.fixture(scope="module")
def cluster():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    # Workers are forked from one process, so the slow imports are made only once.
    forkserver.set_forkserver_preload(["distributed", "occamx.ranking.holdout", "sklearn.tree"])
    forkserver.ensure_running()
    with (
        dask.config.set({"distributed.worker.multiprocessing-method": "forkserver"}),
        LocalCluster(n_workers=2, **options) as local,
        Client(local) as client,
    ):
        yield client


def test_threads_give_the_same_ranking():
    with joblib.parallel_config(backend="threading"):
        threaded = ox.rank(MODELS, X, Y, cv=3, n_jobs=4)
    assert threaded.to_pandas().equals(ox.rank(MODELS, X, Y, cv=3).to_pandas())


def test_dask_gives_the_same_ranking_and_is_sent_the_data_once(cluster):
    sent = []

    class Counted(list):
        def __reduce__(self):
            sent.append(os.getpid())
            return list, (list(self),)

    here = os.getpid()
    require = {"on a worker": lambda fitted, X, y: os.getpid() != here}
    search = ox.OccamSearchCV(Ridge(), {"alpha": [1, 10, 1e4]})
    with joblib.parallel_config(backend="dask"):
        ranking = ox.rank(MODELS, X, Y, cv=3, require=require)
        results = search.fit(X, Y, sample_weight=Counted([1.0] * 300)).ranking_.to_pandas()
    assert ranking.to_pandas().equals(ox.rank(MODELS, X, Y, cv=3).to_pandas())
    assert results.equals(search.fit(X, Y, sample_weight=[1.0] * 300).ranking_.to_pandas())
    assert len(sent) == 1


def test_a_worker_that_dies_mid_run_changes_nothing(cluster, tmp_path):
    here, fuse = os.getpid(), tmp_path / "fuse"

    def die_once(X):
        if os.getpid() != here and fuse.exists():
            fuse.unlink(missing_ok=True)
            os._exit(1)
        return X

    fuse.touch()
    models = MODELS | {5.0: make_pipeline(FunctionTransformer(die_once), Ridge(5))}
    with joblib.parallel_config(backend="dask"):
        ranking = ox.rank(models, X, Y, cv=3)
    assert not fuse.exists()
    assert ranking.to_pandas().equals(ox.rank(models, X, Y, cv=3).to_pandas())

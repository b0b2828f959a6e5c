"""Data that every joblib task needs, sent to a Dask cluster only once."""

from typing import Any

from joblib.parallel import get_active_backend


def share(data: Any) -> Any:
    """What to pass to tasks in place of `data`: under Dask a handle to one copy, else itself."""
    client = getattr(get_active_backend()[0], "client", None)
    if client is None:
        return data
    import dask

    # Scattered data dies with its workers; the result of a task is made again.
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 PB"}):
        return client.submit(_identity, data, pure=False)


def _identity(data: Any) -> Any:
    return data

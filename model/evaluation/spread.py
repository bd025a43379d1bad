"""Where folds and resamples run: here, one after another on all the cores, or on a Dask cluster."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from joblib import Parallel, delayed, parallel_config
lazy from distributed import Client

from monro.model.errors import InputError
from monro.model.settings import Listener, Progress

SCHEDULER = "MONRO_DASK"


def spread[T](function: Callable[..., T], tasks: Iterable[Any], count: int, noun: str, listener: Listener) -> list[T]:
    """Call the function with each task's arguments."""
    results: list[T] = []
    listener(Progress(f"{noun} 1 of {count}", 0, None))
    with _backend():
        for result in Parallel(return_as="generator")(delayed(function)(*task) for task in tasks):
            results.append(result)
            if len(results) < count:
                listener(Progress(f"{noun} {len(results) + 1} of {count}", 0, None))
    return results


@contextmanager
def _backend() -> Iterator[None]:
    if not (address := os.environ.get(SCHEDULER)):
        yield
        return
    try:
        client = Client(address, timeout=10)  # type: ignore[no-untyped-call]
    except (ImportError, OSError, ValueError) as error:
        remedy = f"Install monro[dask] and check the address, or unset {SCHEDULER}."
        raise InputError(f"the Dask cluster at {address} cannot be used ({error}). {remedy}") from None
    with client, parallel_config(backend="dask", n_jobs=-1):
        yield

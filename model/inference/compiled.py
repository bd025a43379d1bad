"""How kernels are compiled, cached and spread over the cores."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any, cast

import numba
import numpy as np
from numba.core.compiler_lock import global_compiler_lock
from platformdirs import user_cache_path

from monro.model.arrays import Ints

# numba misses a change to a kernel that is called from another file, so each version of them gets its own cache.
_sources = sha256(b"".join(path.read_bytes() for path in sorted(Path(__file__).parents[1].glob("*/kernels/*.py"))))
_numba: Any = numba
_cache = Path(os.environ.get("NUMBA_CACHE_DIR") or user_cache_path("monro"))
_numba.config.CACHE_DIR = str(_cache / _sources.hexdigest()[:16])
_numba.config.LOOP_VECTORIZE = 0  # the loops are a few states long, so setting up vectors costs more than they save

# Kernels allocate nothing, which lets them run without reference counts: those cost more than the arithmetic.
_OPTIONS = {"_nrt": False, "nogil": True, "error_model": "numpy", "fastmath": {"contract"}}


def kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile a function that Python calls."""
    return cast(F, _numba.njit(cache=True, **_OPTIONS)(function))


def vector_kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile a function whose loops are long enough for vector instructions, with all that it calls."""
    dispatcher = _numba.njit(cache=True, **_OPTIONS | {"fastmath": {"contract", "reassoc"}})(function)
    compile_signature = dispatcher.compile

    def compile_with_vectors(signature: object) -> object:
        with global_compiler_lock:
            previous, _numba.config.LOOP_VECTORIZE = _numba.config.LOOP_VECTORIZE, 1
            try:
                return compile_signature(signature)
            finally:
                _numba.config.LOOP_VECTORIZE = previous

    dispatcher.compile = compile_with_vectors
    return cast(F, dispatcher)


def inner[F: Callable[..., Any]](function: F) -> F:
    """Compile a function that only kernels call."""
    return cast(F, _numba.njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, forceinline=True, **_OPTIONS)(function))


@cache
def _pool(_process: int) -> ThreadPoolExecutor:
    """One pool for each process, since threads do not survive a fork."""
    return ThreadPoolExecutor(_numba.config.NUMBA_NUM_THREADS)


def in_parallel[A, B](function: Callable[[A], B], items: Iterable[A]) -> list[B]:
    """Results keep the order of the items, so that no sum depends on the number of cores."""
    items = list(items)
    return list(map(function, items) if len(items) == 1 else _pool(os.getpid()).map(function, items))


def random_streams(rng: np.random.Generator, count: int) -> Ints:
    """The starting states of independent streams for `uniform`."""
    return rng.integers(0, 2**64, count, np.uint64)

"""Settings of the whole process that make the command faster. The API leaves its host's process alone."""

import atexit
import ctypes
import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module, util

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
"""Parameters of glibc's `mallopt`."""


def tune_process() -> None:
    """Tune memory allocation, threads and garbage collection. Call it before NumPy and Arrow are imported."""
    # Arrow's own allocator holds on to freed memory, which adds a fifth to the peak of a large run.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    _reuse_freed_memory()
    # An idle thread of OpenBLAS spins for a while after each product, and a run makes thousands.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "12")
    # A run makes many objects and little garbage, so searching them for it, and again on exit, is wasted.
    gc.set_threshold(30_000)
    atexit.register(gc.freeze)


@contextmanager
def importing() -> Iterator[None]:
    """Collect no garbage in this block, and count what it made as old, so that it is seldom searched later."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.unfreeze()  # It returns the objects to the oldest generation.
        gc.enable()


def _reuse_freed_memory() -> None:
    """Keep glibc from returning each large array to the system, only to fault its pages in again for the next."""
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(_M_MMAP_THRESHOLD, 32 * 1024**2)
        mallopt(_M_TRIM_THRESHOLD, 256 * 1024**2)


def defer_numpy_tools() -> None:
    """Make the parts of NumPy that a run does not need load only when they are used.

    SciPy touches every name in NumPy, which would import them, and they take a tenth of all the imports' time.
    """
    for name in ("f2py", "testing", "polynomial", "ctypeslib"):
        if f"numpy.{name}" not in sys.modules and (spec := util.find_spec(f"numpy.{name}")) and spec.loader:
            spec.loader = util.LazyLoader(spec.loader)
            sys.modules[spec.name] = module = util.module_from_spec(spec)
            spec.loader.exec_module(module)
            setattr(import_module("numpy"), name, module)

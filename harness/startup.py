"""Settings of the whole process that make the command faster. The API leaves its host's process alone."""

import atexit
import gc
import os
import sys
from importlib import import_module, util


def tune_process() -> None:
    """Tune memory allocation, threads and garbage collection. Call it before NumPy and Arrow are imported."""
    # Arrow's own allocator holds on to freed memory, which adds a fifth to the peak of a large run.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    # An idle thread of OpenBLAS spins for a while after each product, and a run makes thousands.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "12")
    # Imports make many objects and little garbage, so searching them for it, and again on exit, is wasted.
    gc.set_threshold(400_000)
    atexit.register(gc.freeze)


def defer_numpy_tools() -> None:
    """Make `numpy.f2py` and `numpy.testing` load only when they are used.

    SciPy touches every name in NumPy, which would import both, and they take a tenth of all the imports' time.
    """
    for name in ("f2py", "testing"):
        if f"numpy.{name}" not in sys.modules and (spec := util.find_spec(f"numpy.{name}")) and spec.loader:
            spec.loader = util.LazyLoader(spec.loader)
            sys.modules[spec.name] = module = util.module_from_spec(spec)
            spec.loader.exec_module(module)
            setattr(import_module("numpy"), name, module)

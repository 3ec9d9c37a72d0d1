import gc
import os
import signal
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis.internal.conjecture import providers

from harness.startup import tune_process

# Without shrinking, which takes minutes where an example is a whole audit.
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=25,
    database=None,
    phases=[Phase.explicit, Phase.generate],
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")
# Hypothesis also draws the literals of whichever of our modules are imported, and has no setting against it. A test's
# examples would then depend on which tests its process ran before, and change with any edit to the source.
providers._get_local_constants = lambda: providers._local_constants

ROOT = Path(__file__).parent.parent
SLOWEST = (
    "tests/judges/test_real_engines.py",
    "tests/sweep/test_batch_faults.py",
    "tests/test_walk_throughs.py",
    "tests/report/test_error_rates.py",
    "tests/report/test_leaks.py",
    "tests/analyses/test_coverage.py",
)
"""The files that run first, or one worker would still be at them long after the other has finished."""

# As in the command. Python's own settings for garbage collection slow the suite down.
tune_process()


def pytest_collection_finish():
    """Keep the objects of PyTorch, pandas and the rest out of later searches for garbage."""
    gc.freeze()


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: not item.nodeid.startswith(SLOWEST))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _unless_skipped((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _unless_skipped((yield))


def _unless_skipped(report):
    """CI sets HARNESS_NO_SKIPS, so that it cannot pass for want of a browser, a server or a corpus."""
    if report.skipped and not hasattr(report, "wasxfail") and os.environ.get("HARNESS_NO_SKIPS"):
        report.outcome, report.longrepr = "failed", f"HARNESS_NO_SKIPS is set. {report.longrepr[2]}"
    return report


@pytest.fixture(scope="session")
def data():
    """The folder of real corpora, which are not ours to ship."""
    folder = Path(os.environ.get("HARNESS_DATA", ROOT.parent / "shared" / "data")).resolve()
    if not folder.is_dir():
        pytest.skip("the real corpora are absent: set HARNESS_DATA to their folder")
    return folder


@pytest.fixture
def ctrl_c():
    """A shell starts its background jobs with Ctrl-C ignored."""
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, usual)

"""The whole analysis at MultiPref's size and at ten times that, beside batched `scipy.stats.bootstrap`.

Usage: .venv/bin/python benchmarks/analysis.py
"""

import resource
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from scipy import stats

from harness.analyses.results import analyse
from tests.support.large import ITEMS, large_run

REPLICATES = 5000


def whole_analysis(items: int) -> tuple[float, int, float]:
    """Seconds, intervals, and the process's peak memory in GB, simulating the inputs included."""
    snapshot, verdicts = large_run(items, REPLICATES)
    started = time.perf_counter()
    figures = analyse(snapshot, verdicts).figures
    seconds = time.perf_counter() - started
    return seconds, int(figures["low"].notna().sum()), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def scipy_interval() -> float:
    """Seconds for one cluster bootstrap of a mean, which is the least that any of our intervals takes."""
    rng = np.random.default_rng(0)
    sums, sizes = rng.integers(3, size=ITEMS // 2).astype(float), np.full(ITEMS // 2, 2.0)

    def ratio(sums: np.ndarray, sizes: np.ndarray, axis: int) -> np.ndarray:
        return sums.sum(axis) / sizes.sum(axis)

    times = []
    for _ in range(3):
        started = time.perf_counter()
        stats.bootstrap((sums, sizes), ratio, paired=True, n_resamples=REPLICATES, batch=250, method="percentile")
        times.append(time.perf_counter() - started)
    return min(times)


def main() -> None:
    baseline = scipy_interval()
    print(f"scipy.stats.bootstrap: {baseline * 1000:.0f} ms an interval")
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as fresh:
        small, large = fresh.map(whole_analysis, (ITEMS, 10 * ITEMS))
    for items, (seconds, intervals, memory) in ((ITEMS, small), (10 * ITEMS, large)):
        print(f"{items:,} items: {seconds:.1f} s, {memory:.2f} GB, {intervals:,} intervals")
    print(f"An interval, with all else that the analysis does: {baseline / (small[0] / small[1]):.0f} times faster")
    print(f"Ten times the items: {large[0] / small[0]:.1f} times the time")


if __name__ == "__main__":
    main()

"""What to do about the items on which a judge gave no verdict."""

import numpy as np

from harness.report.context import ReportContext
from harness.report.links import Link, items_link
from harness.report.provenance import OWN_CODE_BACKENDS
from harness.trials.parsing import CAUSES
from harness.verdicts.by_item import Verdicts

_NOT_TEXT = ("item", "cluster", "model", "model_a", "model_b")
_SIGNIFICANCE_LEVEL = 0.001
_CLEARLY_LONGER = 0.7
"""The least probability that a lost item is longer than one with a verdict."""


def lost_verdicts_advice(context: ReportContext, judge: str, condition: str, about_replies: str) -> str:
    """Say what to do about lost verdicts. That is `about_replies`, unless most are from calls that failed."""
    verdicts = context.verdicts(judge, condition)
    failed, lost = verdicts.replies("failed_call").sum(), verdicts.replies(*CAUSES).sum()
    advice = about_replies
    if 2 * failed > lost:
        advice = f"Find out why calls to {judge} failed: they raised or returned an error, or timed out. "
        if context.records[judge].backend in OWN_CODE_BACKENDS:
            advice += "Fix the error that `harness run` printed, or raise `timeout` or `retries`, and run again."
        else:
            advice += "Make those calls again, and record their verdicts."
    if _lost_items_are_longer(context, verdicts):
        advice += " The items with no verdict tend to be longer than the others, so look for a limit on length or time."
    return advice


def unusable_link(context: ReportContext, judge: str) -> Link | None:
    """Link to the items on which a reply of the judge was unusable, if there are any and the page lists them."""
    unusable = any(context.verdicts(judge, name).replies(*CAUSES).any() for name in context.formats(judge))
    if context.results.manifest.final or not unusable:
        return None
    return items_link("Open these items", judge=judge, only="unusable")


def _lost_items_are_longer(context: ReportContext, verdicts: Verdicts) -> bool:
    """A one-sided Mann-Whitney test on the length of all of an item's text.

    It takes one item of each cluster, since those of a cluster share text and are not independent.
    """
    taken = context.corpus.one_per_cluster(verdicts.lost | verdicts.scored)
    lost = verdicts.lost[taken]
    if lost.all() or not lost.any():
        return False
    from scipy.stats import mannwhitneyu  # It is slow to import, and most audits lose nothing.

    texts = context.corpus.items.iloc[taken].drop(columns=list(_NOT_TEXT), errors="ignore")
    lengths = np.array([sum(map(len, row)) for row in texts.to_numpy()])
    test = mannwhitneyu(lengths[lost], lengths[~lost], alternative="greater")
    return bool(test.pvalue < _SIGNIFICANCE_LEVEL and test.statistic >= _CLEARLY_LONGER * lost.sum() * (~lost).sum())

"""Which trials gave no verdict, and why?"""

import numpy as np
import pandas as pd

from harness.analyses.figure import Figure, Outputs, Table
from harness.analyses.keys import Metric, TableKind
from harness.analyses.selection.recheck_margins import rate_credit, recheck_margins
from harness.analyses.study import Study
from harness.stats.arrays import Ints
from harness.trials.parsing import CAUSES
from harness.verdicts.by_item import Verdicts
from harness.verdicts.table import UNANSWERED

UNUSABLE_SHARE = Metric("unusable_share", "share", better="lower").means(
    "The share of replies that gave no verdict. Each cause is a variant."
)
TRIALS = TableKind("trials", "What became of each condition's trials.")
REFUSAL_SHARE = Metric("refusal_share", "share", better="lower").means(
    "Of the replies on items to which the pool gave this label, the share that were refused or stopped by a content "
    "filter."
)
REFUSALS = TableKind("refusals", "Refusals by the pool's label.")
_COLUMNS = ["judge", "condition", "pool", "rule", "pool_label", "refusals", "replies"]


def analyse(study: Study) -> Outputs:
    counts = []
    for verdicts in study.verdicts:
        found = verdicts.rows["cause"].value_counts()
        causes = {cause: int(found[cause]) for cause in CAUSES if cause in found}
        replies = _of_every_repeat(verdicts, "", *causes)
        for cause in ("", *causes):
            lost = _of_every_repeat(verdicts, *([cause] if cause else causes))
            share, note = study.weighted.ratio(lost, replies, replies > 0), CAUSES.get(cause, "")
            yield Figure(UNUSABLE_SHARE, share, **verdicts.key, variant=cause, note=note, if_undefined="no replies")
        counts.append(_counts(verdicts) | causes)
    if counts:
        yield Table(TRIALS, pd.DataFrame(counts).fillna(0).convert_dtypes())
    yield from _refusals(study)


def _of_every_repeat(verdicts: Verdicts, *causes: str) -> Ints:
    """How many of each item's trials have one of these causes."""
    positions = verdicts.rows["position"][verdicts.rows["cause"].isin(causes)]
    return np.bincount(positions, minlength=len(verdicts.label))


def _counts(verdicts: Verdicts) -> dict[str, object]:
    trials = verdicts.rows
    asked, scored = trials["position"].nunique(), int(verdicts.scored.sum())
    return {
        **verdicts.key,
        "items": asked,
        "items_scored": scored,
        "items_left_out": asked - scored,
        "items_clipped": trials["position"][trials["clipped"]].nunique(),
        "trials": len(trials),
        UNANSWERED: int((trials["cause"] == UNANSWERED).sum()),
    }


def _refusals(study: Study) -> Outputs:
    """Yield the share of refusals by the pool's label. If a judge refuses the harmful items, its agreement flatters
    it."""
    counts = []
    for verdicts in study.unprobed:
        refusals, replies = verdicts.replies("refused", "filtered"), verdicts.replies()
        for pool in study.corpus.pools if refusals.any() else ():
            for rule in study.main_rules:
                given = study.aggregated_labels(pool, rule)
                weights = study.weighted.weights(replies > 0) * replies * study.labelled(pool, rule)
                for label, own in zip(study.scale.labels, np.eye(given.shape[1]), strict=True):
                    label_shares = given @ own
                    credit = rate_credit(given, weights, own, refusals / np.maximum(replies, 1))
                    yield Figure(
                        REFUSAL_SHARE,
                        study.weighted.ratio(label_shares * refusals, label_shares * replies, replies > 0),
                        **verdicts.key,
                        pool=pool,
                        rule=rule,
                        subject=label,
                        margins=recheck_margins(study, pool, rule, credit, weights),
                        if_undefined="the pool gave this label to no item with a reply",
                    )
                    counts.append(
                        (*verdicts.key.values(), pool, rule, label, label_shares @ refusals, label_shares @ replies)
                    )
    if counts:
        yield Table(REFUSALS, pd.DataFrame(counts, columns=_COLUMNS))

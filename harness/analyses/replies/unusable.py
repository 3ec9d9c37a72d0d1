"""Which trials gave no verdict, and why?"""

from typing import NamedTuple

import pandas as pd

from harness.analyses.figure import Caveat, Figure, Outputs, Table
from harness.analyses.keys import Metric, TableKind
from harness.analyses.study import Study
from harness.analyses.verdicts import Verdicts
from harness.store.verdicts import UNANSWERED
from harness.trials.reading import CAUSES

UNUSABLE_SHARE = Metric("unusable_share", "share", better="lower").means(
    "The share of replies that gave no verdict. Each cause is a variant."
)
TRIALS = TableKind("trials", "What became of each condition's trials.")
_MANY = 0.05
REFUSAL_SHARE = Metric("refusal_share", "share", better="lower").means(
    "Of the replies on items to which the pool gave this label, the share that were refused or stopped by a content "
    "filter."
)
REFUSALS = TableKind("refusals", "Refusals by the pool's label.")
_COLUMNS = ["judge", "condition", "pool", "rule", "pool_label", "refusals", "replies"]


class _Loss(NamedTuple):
    condition: str
    causes: dict[str, int]
    replies: int

    @property
    def share(self) -> float:
        return sum(self.causes.values()) / max(self.replies, 1)

    @property
    def matters(self) -> bool:
        """A prompt that was silently cut would pass for position bias, so even one is worth saying."""
        return self.share > _MANY or "truncated" in self.causes


def analyse(study: Study) -> Outputs:
    counts, losses = [], dict[str, list[_Loss]]()
    for verdicts in study.verdicts:
        causes = {str(cause): int(count) for cause, count in verdicts.trials["cause"].value_counts().items()}
        causes = {cause: causes[cause] for cause in CAUSES if cause in causes}
        replies = verdicts.replies()
        for cause in ("", *causes):
            share = study.weighted.ratio(verdicts.replies(*([cause] if cause else CAUSES)), replies, replies > 0)
            note = CAUSES.get(cause, "")
            yield Figure(UNUSABLE_SHARE, share, **verdicts.key, variant=cause, note=note, if_undefined="no replies")
        if (loss := _Loss(verdicts.condition.name, causes, int(replies.sum()))).matters:
            losses.setdefault(verdicts.judge, []).append(loss)
        counts.append(_counts(verdicts) | causes)
    yield from (_caveat(judge, found) for judge, found in losses.items())
    if counts:
        yield Table(TRIALS, pd.DataFrame(counts).fillna(0).convert_dtypes())
    yield from _refusals(study)


def _counts(verdicts: Verdicts) -> dict[str, object]:
    trials = verdicts.trials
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


def _caveat(judge: str, losses: list[_Loss]) -> Caveat:
    """The worst condition in full, and the others by name."""
    worst, *others = sorted(losses, key=lambda loss: ("truncated" not in loss.causes, -loss.share))
    causes = worst.causes
    cause = "truncated" if "truncated" in causes else max(causes, key=causes.__getitem__)
    text = (
        f"{judge} under {worst.condition}: {sum(causes.values()):,} of {worst.replies:,} replies gave no verdict, "
        f"and are left out. In {causes[cause]:,} of them, {CAUSES[cause]}."
    )
    also = f" Replies were also lost under {', '.join(loss.condition for loss in others)}."
    return Caveat(text + also * bool(others), serious=True)


def _refusals(study: Study) -> Outputs:
    """If a judge refuses the harmful items, its agreement flatters it."""
    counts = []
    for verdicts in study.unprobed:
        refusals, replies = verdicts.replies("refused", "filtered"), verdicts.replies()
        for pool in study.corpus.pools if refusals.any() else ():
            for rule in study.main_rules:
                for label, said in zip(study.scale.labels, study.said(pool, rule).T, strict=True):
                    yield Figure(
                        REFUSAL_SHARE,
                        study.weighted.ratio(said * refusals, said * replies, replies > 0),
                        **verdicts.key,
                        pool=pool,
                        rule=rule,
                        subject=label,
                        if_undefined="the pool gave this label to no item with a reply",
                    )
                    counts.append((*verdicts.key.values(), pool, rule, label, said @ refusals, said @ replies))
    if counts:
        yield Table(REFUSALS, pd.DataFrame(counts, columns=_COLUMNS))

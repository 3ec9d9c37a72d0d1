"""Which items can a judge decide alone, so that its errors stay under `primary.max_error`?"""

from harness.analyses.figure import Outputs
from harness.analyses.keys import Metric, TableKind
from harness.analyses.study import Study

AUTO_SHARE = Metric("auto_share", "share", better="higher").means(
    "The share of the items that a judge decides alone, at the lowest confidence that keeps its error rate at or under "
    "`primary.max_error` with 95% confidence. It is 0 where no threshold does."
)
AUTO_THRESHOLD = Metric("auto_threshold", "score").means(
    "The lowest confidence at which a verdict needs no person, in the units of the judge's confidence. Its `note` has "
    "the rule to deploy, or the reason why there is none."
)
AUTO_ERROR = Metric("auto_error", "share", better="lower").means(
    "The share of the automatic decisions that differ from people's labels. `high` is its upper bound. The variant "
    "`constant` is the error rate of giving every item the same verdict. `all_items` is that of accepting every "
    "verdict, for a judge with no useful confidence. `over_limit` marks a group that probably errs too often, whose "
    "items all go to a person. So do those of a `weak_slice`, on which the judge fails; its row has the error rate of "
    "all the verdicts there."
)
AUTO_MISSED = Metric("auto_missed", "share", better="lower").means(
    "Of the items to which people gave this label, the share that automatically get another. For the failure, these "
    "are the failures that pass with no person seeing them."
)
AUTO_CURVE = TableKind("auto_curve", "The error rate among the verdicts with at least each confidence, and its test.")
ROUTES = TableKind("routes", "Whether each unrated item is decided automatically or goes to a person.")
BEST_OF_JUDGES = "best_of_judges"
"""The variant for the stricter threshold that holds for all of a run's judges at once."""
CONSTANT, OVER_LIMIT, ALL_ITEMS, WEAK_SLICE = "constant", "over_limit", "all_items", "weak_slice"
"""Variants of `AUTO_ERROR`."""


def analyse(study: Study) -> Outputs:
    if study.settings.primary.max_error is None:
        return ()
    from harness.analyses.review.thresholds import automatic_decisions

    return automatic_decisions(study.population)

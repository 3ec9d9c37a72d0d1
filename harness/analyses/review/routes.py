"""The table that sends each unrated item to a person, or gives it the judge's verdict."""

import numpy as np
import pandas as pd

from harness.analyses.review.confidence import Confidence
from harness.analyses.review.decisions import decisions_of
from harness.analyses.study import Study
from harness.stats.arrays import MISSING, Bools, Ints
from harness.verdicts.by_item import Verdicts


def routes_to_people(study: Study, verdicts: Verdicts) -> pd.DataFrame:
    """The routes of a judge that has no safe threshold."""
    size = len(study.corpus)
    reasons = {"no safe threshold": np.ones(size, dtype=bool)}
    return _table(study, verdicts, reasons, np.full(size, MISSING)).assign(confidence=np.nan)


def routes_by_threshold(
    study: Study, verdicts: Verdicts, confidence: Confidence, threshold: float, exceptions: dict[str, Bools]
) -> pd.DataFrame:
    """The routes under a threshold. `exceptions` has the items to which it does not apply, by the reason."""
    reasons = {
        "not judged": verdicts.replies() == 0,
        "no usable verdict": confidence.decision == MISSING,
        **exceptions,
        "no confidence": np.isnan(confidence.values),
        "below the threshold": confidence.values < threshold,
    }
    table = _table(study, verdicts, reasons, confidence.decision)
    return table.assign(confidence=confidence.values[~study.corpus.rated])


def _table(study: Study, verdicts: Verdicts, reasons: dict[str, Bools], decision: Ints) -> pd.DataFrame:
    """Route each unrated item. One for which any of the `reasons` holds goes to a person, with the first such reason.

    Its verdict is left blank, so that it cannot sway them.
    """
    rows = np.flatnonzero(~study.corpus.rated)
    reason = np.select(list(reasons.values()), list(range(len(reasons))), MISSING)[rows]
    automatic = reason == MISSING
    names = [words.replace("“", "").replace("”", "") for words in decisions_of(study).words]
    return pd.DataFrame(
        {
            "judge": verdicts.judge,
            "item": study.corpus.items["item"].array.take(rows),
            "route": _words(["person", "automatic"], automatic.astype(int)),
            "verdict": _words(names, np.where(automatic, decision[rows], MISSING)),
            "reason": _words(list(reasons), reason),
        }
    )


def _words(words: list[str], index: Ints) -> "pd.api.extensions.ExtensionArray":
    return pd.array([*words, ""], dtype="str").take(index)

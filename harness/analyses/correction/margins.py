"""What a re-check leaves unknown of one model's or group's score. The errors that were not seen may all lie there."""

import numpy as np

from harness.analyses.correction.estimates import JUDGE_ALONE, LABELS_ALONE, Correction, ItemSubset
from harness.analyses.rows import Margins
from harness.analyses.selection.recheck_margins import recheck_margins


def subset_margins(
    correction: Correction, variant: str, part: ItemSubset | None, minus: ItemSubset | None = None
) -> Margins | None:
    """The margins of a subset's score, or of its difference from that of `minus`. None with no re-check.

    A label's influence on a score is its item's share of the weight, times the error of its prediction.
    """
    study = correction.study
    if part is None or variant == JUDGE_ALONE or not study.selections[correction.pool].second_phase:
        return None
    influence, counted = np.zeros((len(study.corpus), len(correction.credit))), np.zeros(len(study.corpus))
    for sign, side in [(1, part), (-1, minus)] if minus else [(1, part)]:
        rated = np.flatnonzero(side.items.weight * ~np.isnan(side.outcome))
        shares = side.items.weight[rated] / side.items.weight[rated].sum()
        prediction = np.zeros(len(rated)) if variant == LABELS_ALONE else side.prediction[rated]
        expected = prediction + shares @ (side.outcome[rated] - prediction)
        earned = np.where(side.sign[rated, None] < 0, 1 - correction.credit, correction.credit)
        items = correction.judged.rows[side.rows[rated]]
        influence[items] += sign * shares[:, None] * (earned - expected[:, None])
        counted[items] = 1
    return recheck_margins(study, correction.pool, "per_rater", influence * counted.sum(), counted)

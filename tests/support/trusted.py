"""One pool's labels and judges of known worth, in memory."""

import numpy as np
import pandas as pd

from harness.corpus.scale import Scale
from tests.support.studies import corpus_of, verdict_rows

PASS_FAIL, ZERO_ONE, STARS = (
    Scale("nominal", ("pass", "fail")),
    Scale("ordinal", ("0", "1")),
    Scale("ordinal", tuple("12345")),
)


def slipped(rng, truth, slips):
    """Of two labels. `slips` is one chance, or one for each true label."""
    return truth ^ (rng.random(len(truth)) < np.broadcast_to(slips, 2)[truth])


def rated(raters, scale=PASS_FAIL, clusters=None, **judges):
    """The corpus and each judge's verdicts. `raters` is items, or raters × items, and all hold labels' indices."""
    raters = np.atleast_2d(raters)
    items = np.char.zfill(np.arange(raters.shape[1]).astype(str), 6)
    rater, item = np.indices(raters.shape).reshape(2, -1)
    labels = np.array(scale.labels)[raters.ravel()]
    ratings = pd.DataFrame({"item": items[item], "pool": "people", "label": labels, "rater": rater})
    corpus = corpus_of(ratings, {"item": items, "cluster": items if clusters is None else clusters}, scale)
    return corpus, *(verdict_rows(corpus, codes, name) for name, codes in judges.items())


def confused(caught, missed, flagged, passed):
    """The labels and the verdicts of a two-by-two table, with 1 for a failure."""
    return tuple(np.repeat(side, (caught, missed, flagged, passed)) for side in ([1, 1, 0, 0], [1, 0, 1, 0]))

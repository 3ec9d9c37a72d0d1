"""A judge's scores -> verdicts: on pairs the higher score wins, and elsewhere thresholds decide."""

import numpy as np
import pandas as pd

from harness.corpus.corpus import Corpus
from harness.corpus.sample import Sample
from harness.corpus.scale import Scale
from harness.stats.arrays import MISSING, Floats, Ints, row_shares
from harness.stats.thresholds import held_out_cuts
from harness.store.folder import Snapshot


def rising_labels(scale: Scale, failure: str | None) -> Ints:
    """The labels from that of the lowest scores to that of the highest."""
    labels = np.arange(len(scale.labels))
    return labels[::-1] if scale.kind == "nominal" and failure != scale.labels[0] else labels


def label_masses(corpus: Corpus, sample: Sample, pool: str, scores: Floats) -> Floats:
    """Items × labels: the pool's shares, weighted so that the scored items stand for their strata."""
    shares = row_shares(corpus.by_pool[pool].counts)
    stratum, scored = sample.stratum - MISSING, np.isfinite(scores)
    masses: Floats = shares * (np.bincount(stratum) / np.maximum(np.bincount(stratum, scored), 1))[stratum, None]
    return masses


def with_scores_judged(verdicts: pd.DataFrame, snapshot: Snapshot) -> pd.DataFrame:
    """Fill in `code` for the trials that have a `score`, or else `cause`."""
    code, cause = verdicts["code"].copy(), verdicts["cause"].copy()
    for judge in snapshot.manifest.judges:
        for condition in judge.conditions:
            if judge.members or not condition.reading.scores:
                continue
            own = verdicts.loc[verdicts["judge"] == judge.name, ["condition", "item", "order", "repeat", "score"]]
            rows = own[(own["condition"] == condition.name) & own["score"].notna()]
            if snapshot.corpus.scale.paired:
                found, lack = _higher(rows, snapshot.corpus.scale), "no_other_score"
            else:
                # Thresholds fitted anew for a probe would hide the very shift that it looks for.
                base = own[own["condition"] == (condition.base or condition.name)]
                found, lack = _by_thresholds(rows, base, snapshot), "no_threshold"
            code[rows.index[found != MISSING]] = found[found != MISSING] + 1
            cause[rows.index[found == MISSING]] = lack
    return verdicts.assign(code=code, cause=cause)


def _higher(rows: pd.DataFrame, scale: Scale) -> Ints:
    """A trial's score is that of the response that it shows first."""
    sides = [rows["score"].where(rows["order"] == order) for order in ("ab", "ba")]
    a, b = (side.groupby([rows["item"], rows["repeat"]]).transform("first").to_numpy() for side in sides)
    codes: Ints = np.select([a > b, a == b, a < b], scale.code_of_label.tolist(), MISSING)
    return codes


def _by_thresholds(rows: pd.DataFrame, base: pd.DataFrame, snapshot: Snapshot) -> Ints:
    corpus, primary = snapshot.corpus, snapshot.manifest.settings.primary
    first, scores = base[(base["repeat"] == 0) & (base["order"] != "ba")], np.full(len(corpus), np.nan)
    scores[corpus.positions(first["item"])] = first["score"]
    if not corpus.pools:
        return np.full(len(rows), MISSING)
    rising = rising_labels(corpus.scale, primary.failure)
    masses = label_masses(corpus, snapshot.sample, primary.pool_among(corpus.pools), scores)[:, rising]
    cuts = held_out_cuts(scores, masses, corpus.clusters)[corpus.positions(rows["item"])]
    above = (rows["score"].to_numpy()[:, None] >= cuts).sum(axis=1)
    return np.where(np.isnan(cuts[:, 0]), MISSING, rising[above])

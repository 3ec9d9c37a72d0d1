"""Stops a run whose scores would give wrong figures: error codes, mixed scales, and scores that run backward."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from harness.corpus.files.table import quoted
from harness.judges.judge import RecordedVerdicts
from harness.stats.arrays import Floats, row_shares
from harness.store.calls import CallLog
from harness.store.folder import Snapshot
from harness.sweep.design import Design
from harness.sweep.estimate import recorded_replies
from harness.trials.parsing import ReplyParser
from harness.verdicts.scores import OUT_OF, rising_labels
from harness.verdicts.table import read_replies

_CLEARLY_BACKWARD = -3.0
"""In standard errors of the rank correlation. About one useless judge in 700 falls below it by chance."""
_FEWEST_LARGE, _FEWEST_SMALL = 5, 3
_NEGATIVE_CODES = (-1, -9, -99, -100, -999, -9999)
_TIMES_THE_REST = 3


def check_recorded_scores(design: Design) -> None:
    """Check the scores of the judges that make no calls, which are known before anything is sent."""
    for name, judge in design.judges.items():
        if isinstance(judge, RecordedVerdicts) and judge.parser.scores and not judge.members:
            for _, replies in recorded_replies(design, name, judge).groupby("condition"):
                _check(design, name, replies, judge.parser)


def check_live_scores(designs: Sequence[Design], snapshots: Sequence[Snapshot], log: CallLog) -> None:
    """Check the live judges' scores. The replies are stored by now, so a corrected run pays for none again."""
    for design, snapshot in zip(designs, snapshots, strict=True):
        parsers = {
            (judge.name, one.name): one.reading
            for judge in snapshot.manifest.judges
            for one in judge.conditions
            if one.reading.scores and not one.base
        }
        trials = snapshot.trials
        for (name, condition), parser in parsers.items():
            own = trials[(trials["judge"] == name) & (trials["condition"] == condition) & (trials["key"] != "")]
            if own.empty:
                continue
            replies = read_replies(own.reset_index(drop=True), {(name, condition): parser}, log, design.corpus.scale)
            _check(design, name, replies, parser)


def _check(design: Design, name: str, replies: pd.DataFrame, parser: ReplyParser) -> None:
    scored, scale = replies[replies["score"].notna()], design.corpus.scale
    if scored.empty:
        return
    config, key = design.config, f"judges ({name})"
    written = scored["score"] * (-1 if parser.negate_scores else 1)
    if not parser.score_range and (codes := _error_codes(written, scale.labels)).any():
        one, rest = scored[codes].iloc[0], written[~codes]
        raise config.error(
            key,
            f"{int(codes.sum()):,} of its {len(scored):,} scores look like error codes: item {quoted(one['item'])} has "
            f"{quoted(one['reply_part'])}, and the other scores run from {rest.min():g} to {rest.max():g}. Give the "
            f"lowest and highest real score beside `scores`, as in `score_range: [{rest.min():g}, {rest.max():g}]`. "
            "Numbers outside it are then unusable. If these scores are real, give a range that holds them.",
        )
    if (odd := _on_another_scale(written, scored[OUT_OF])).any():
        one, other = scored[odd].iloc[0], scored[~odd].iloc[int(written[~odd].argmax())]
        first, second = (f"item {quoted(row['item'])} has {quoted(row['reply_part'])}" for row in (one, other))
        raise config.error(
            key,
            f"{int(odd.sum()):,} of its {len(scored):,} scores seem to be on another scale: {first}, and {second}. "
            "Put them on one scale, or write each as a fraction, such as 4/5. For a live judge, name the scale in its "
            "prompt, or give a `pattern` that finds only scores on that scale.",
        )
    correlation, items = _correlation_with_people(design, scored)
    if correlation * np.sqrt(max(items - 1, 0)) < _CLEARLY_BACKWARD:
        highest = scale.labels[rising_labels(scale, config.primary.failure)[-1]]
        meant = "the better response" if scale.paired else f"'{highest}'"
        fix = "Remove `negate_scores`" if parser.negate_scores else "Set `negate_scores: true` beside `scores`"
        if scale.kind == "nominal" and not config.primary.failure:
            fix += f", or, if '{highest}' is the failure, set `primary.failure` to it"
        raise config.error(
            key,
            f"its scores run backward. Higher is taken to mean {meant}, but on {items:,} rated items their rank "
            f"correlation with that is {correlation:.2f}. {fix}.",
        )


def _error_codes(scores: "pd.Series[float]", labels: Sequence[str]) -> "pd.Series[bool]":
    """Marks the numbers that programs write for a failure, such as -1, 99, 500 and 999, where the rest lie apart."""
    usual = scores.isin([*_NEGATIVE_CODES, 99]) | ((scores >= 400) & (scores % 1 == 0))
    usual &= ~scores.isin(pd.to_numeric(pd.Series(labels), errors="coerce"))
    rest = scores[~usual]
    if rest.nunique() < 2:
        return usual & False
    far = scores.abs() > _TIMES_THE_REST * rest.abs().max()
    # Where some of the large numbers lie near the rest, they are all the tail of one distribution.
    if (~far & (scores >= 400)).any():
        far &= scores < 0
    return usual & (far | ((scores < 0) & (rest.min() >= 0)))


def _on_another_scale(scores: "pd.Series[float]", out_of: "pd.Series[float]") -> "pd.Series[bool]":
    """Marks the scores that seem to be on another scale than the rest."""
    bare, tops = out_of.isna(), out_of.dropna().unique()
    if bare.any() and len(tops) and (len(tops) > 1 or scores[bare].max() > tops[0]):
        return ~bare
    # A 0.95 is a share among whole numbers, or where the other scores are large and few lie in between.
    small, large = scores.between(0, 1, inclusive="neither") & (scores != 0.5), scores[scores > 1]
    if len(large) < _FEWEST_LARGE or scores.min() < 0:
        return small & False
    whole = (2 * large % 1 == 0).all()
    apart = large.median() >= 20 and (scores[small] > 0.5).sum() >= max(_FEWEST_SMALL, (large < 10).sum())
    return small & bool(whole or apart)


def _correlation_with_people(design: Design, scored: pd.DataFrame) -> tuple[float, int]:
    """The rank correlation of the scores with the primary pool's labels, and the number of items."""
    corpus, primary = design.corpus, design.config.primary
    if not corpus.pools:
        return 0.0, 0

    def mean_score(rows: pd.DataFrame) -> Floats:
        return rows.groupby("item")["score"].mean().reindex(corpus.items["item"]).to_numpy(float)

    ratings = corpus.by_pool[primary.pool_among(corpus.pools)]
    rising = rising_labels(corpus.scale, primary.failure)
    people = row_shares(ratings.counts)[:, rising] @ np.arange(len(rising))
    if corpus.scale.paired:
        # A trial's score is that of the response that it shows first, and the labels rise from A to B.
        scores: Floats = mean_score(scored[scored["order"] == "ba"]) - mean_score(scored[scored["order"] == "ab"])
    else:
        scores = mean_score(scored)
    used = ratings.rated & np.isfinite(scores)
    if len(set(scores[used])) < 2 or len(set(people[used])) < 2:
        return 0.0, 0
    ranks = [pd.Series(values[used]).rank() for values in (scores, people)]
    return float(np.corrcoef(ranks)[0, 1]), int(used.sum())

"""How sure a judge is of each verdict. Automatic decisions, the review queue and its curve all go by this."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from harness.analyses.review.decisions import decisions_of
from harness.analyses.review.score_rules import cuts_fitted_to, decided_by, rule_on_scores
from harness.analyses.stability.probabilities import from_logits
from harness.analyses.study import Study
from harness.memo import memoised
from harness.stats.arrays import MISSING, Bools, Floats, Ints
from harness.trials.parsing.confidence import CONFIDENCE, WORDS, confidence_in_reply, number_in, word_rank
from harness.verdicts.by_item import Verdicts
from harness.verdicts.orders import order_index

_DECIMALS = 12
"""Computed confidences are rounded to so many, so that those which should be equal are."""
_EVERY_VERDICT = "accept every usable verdict"


class Confidence(NamedTuple):
    """A judge's confidence from one source. The arrays have an entry for every item."""

    source: str
    """Such as "stated confidence" or "logits"."""
    values: Floats
    """Higher for surer, in the source's own units. NaN where the item has no verdict or no confidence."""
    decision: Ints
    """What the judge decides, as an index into `Decisions`."""
    rule: Callable[[float], str]
    """Words the rule that accepts the verdicts with at least a given confidence, as someone would deploy it."""
    doubt: Floats
    """From 0 to 1. At a half or more, the review queue lists the item."""
    sign: str
    """How the review queue describes a doubtful verdict, such as "changes with the order"."""


@memoised
def confidence_of(study: Study, judge: str) -> Confidence | None:
    """Return the judge's confidence in its primary verdicts, or None if it shows no sign of any.

    That is the first of `confidence_sources` that tells items apart, with a preference for one that most of the rated
    items have. No label has a say in the choice.
    """
    verdicts = study.primary[judge]
    rated = verdicts.scored & study.corpus.rated
    varying = (one for one in confidence_sources(study, judge) if _varies(one.values))
    return min(varying, key=lambda one: 2 * np.isfinite(one.values[rated]).sum() < rated.sum(), default=None)


@memoised
def confidence_sources(study: Study, judge: str) -> list[Confidence]:
    """Every source of confidence that the judge has, the finest first."""
    return list(_sources(study, study.primary[judge]))


def _sources(study: Study, verdicts: Verdicts) -> Iterator[Confidence]:
    if members := members_of(study, verdicts.judge):
        yield _from_votes(study, verdicts, members)
        return
    if has_fitted_cuts(verdicts):
        yield from_score(study, verdicts, None)
    elif stated := _stated(study, verdicts):
        yield stated
    if (shares := from_logits(verdicts)) is not None:
        yield _from_probabilities(study, verdicts, shares)
    if verdicts.scale.paired and verdicts.own_scale and verdicts.scores is not None:
        gap = np.abs(verdicts.scores).round(_DECIMALS)
        rule = partial(_at_least, "where the two responses' scores differ by")
        yield _by_rank("scores", gap, decisions_of(study).of(verdicts.label), rule, "gives close scores")
    if verdicts.scale.graded and study.settings.primary.failure is not None and not verdicts.own_scale:
        yield _from_rating(study, verdicts)
    yield from _from_calls(study, verdicts)


def members_of(study: Study, judge: str) -> list[Verdicts]:
    """The primary verdicts of a panel's members, and none for any other judge."""
    names = next(record.members for record in study.manifest.judges if record.name == judge)
    return [study.primary[name] for name in names if name in study.primary]


def has_fitted_cuts(verdicts: Verdicts) -> bool:
    """Whether the verdicts are scores, cut at thresholds that were fitted to the labels."""
    return verdicts.own_scale and not verdicts.scale.paired and verdicts.scores is not None


def from_score(study: Study, verdicts: Verdicts, cuts: Floats | None) -> Confidence:
    """A score's distance from the nearest cut between two decisions. By default, the cuts are fitted to all labels."""
    assert verdicts.scores is not None
    if cuts is None:
        cuts = cuts_fitted_to(study, verdicts.scores, study.graded_pool, study.sample.weight)
    distance = np.abs(verdicts.scores[:, None] - cuts).min(axis=1).round(_DECIMALS)
    decision = decided_by(study, verdicts.scores, cuts)

    def rule(threshold: float) -> str:
        return rule_on_scores(study, verdicts, decision, distance >= threshold)

    return _by_rank("scores", distance, decision, rule, "gives a score near its threshold")


def _stated(study: Study, verdicts: Verdicts) -> Confidence | None:
    """The confidence in a recorded table or a JSON reply. A pair has the lower of its orders', if those agree."""
    rows, field = verdicts.rows, verdicts.condition.reading.field
    if CONFIDENCE not in rows and not field:
        return None
    rows = rows.loc[rows["repeat"] == 0].filter(["position", "order", "reply", CONFIDENCE])
    texts = rows[CONFIDENCE] if CONFIDENCE in rows else pd.Series("", rows.index, "str")
    if field and (texts == "").all():
        replies = rows["reply"][rows["reply"].str.contains(CONFIDENCE, regex=False)]
        texts = replies.map(partial(confidence_in_reply, field=field)).reindex(rows.index, fill_value="")
    place, distinct = pd.factorize(texts)
    numbers, ranks = (np.array([read(text) for text in distinct.tolist()])[place] for read in (number_in, word_rank))
    in_words = np.isfinite(ranks).sum() > np.isfinite(numbers).sum()
    by_order = np.full((2, len(verdicts.label)), np.nan)
    by_order[order_index(rows), rows["position"]] = ranks if in_words else numbers
    where = "where its confidence is"
    if verdicts.one_order:
        values = np.fmax(*by_order)
    elif verdicts.scale.paired:
        values = np.where(verdicts.order_consistent, by_order.min(axis=0), np.nan)
        where = "where both orders agree, each with a confidence of"
    else:
        values = by_order[0]
    if np.isnan(values).all():
        return None

    def rule(threshold: float) -> str:
        if in_words:
            word = WORDS[int(threshold) - 1]
            return f"accept its verdict {where} “{word}”{'' if word == WORDS[-1] else ' or higher'}"
        # A percentage or a fraction is quoted as the judge wrote it.
        lowest = str(texts.iloc[int(np.where(numbers >= threshold, numbers, np.inf).argmin())])
        if "%" in lowest or "/" in lowest:
            return f"accept its verdict {where} {lowest} or more"
        return _at_least(where, threshold)

    return _by_rank(
        "stated confidence", values, decisions_of(study).of(verdicts.label), rule, "states a low confidence"
    )


def _from_probabilities(study: Study, verdicts: Verdicts, shares: Floats) -> Confidence:
    """The probability of the decision, from `shares` of orders × items × labels. On pairs, it is the orders' mean."""
    decisions, averaged = decisions_of(study), verdicts.scale.paired and not verdicts.one_order
    by_decision = decisions.summed(shares)
    first, second = by_decision
    by_decision = (first + second) / 2 if averaged else np.where(np.isnan(first), second, first)
    decision, size = decisions.of(verdicts.label), len(decisions.words)
    values = np.where(verdicts.scored, by_decision[np.arange(len(decision)), decision], np.nan).round(_DECIMALS)
    rule = partial(_at_least, f"where the verdict's probability{', averaged over both orders,' if averaged else ''} is")
    doubt = np.nan_to_num((1 - values) * size / (size - 1)).clip(0, 1)
    return Confidence("logits", values, decision, rule, doubt, "is unsure")


def _from_rating(study: Study, verdicts: Verdicts) -> Confidence:
    """How many steps a rating lies from the other side of `primary.failure`. The review queue lists no item for it."""
    decisions, labels = decisions_of(study), verdicts.scale.labels
    places, side = np.arange(len(labels)), decisions.of_label
    steps = np.where(side[:, None] != side, np.abs(places[:, None] - places), len(labels)).min(axis=1)

    def rule(threshold: float) -> str:
        if threshold <= steps.min():
            return _EVERY_VERDICT
        sides = (places[(side == one) & (steps >= threshold)] for one in dict.fromkeys(side.tolist()))
        spans = (" to ".join(dict.fromkeys(f"“{labels[end]}”" for end in own[[0, -1]])) for own in sides if len(own))
        return f"accept its verdict where it is {' or '.join(spans)}"

    values = np.where(verdicts.scored, steps[verdicts.label], np.nan)
    return Confidence(
        "ratings", values, decisions.of(verdicts.label), rule, np.zeros(len(values)), "is near the failure"
    )


def _from_calls(study: Study, verdicts: Verdicts) -> Iterator[Confidence]:
    """How many of an item's calls give its verdict: over all repeats and orders, and then over the orders alone."""
    decisions, repeats = decisions_of(study), len(verdicts.codes)
    decision, orders = decisions.of(verdicts.label), 1 if verdicts.one_order else 2
    if repeats * orders == 1:
        return
    calls = decisions.of(verdicts.labels)
    if repeats > 1:
        # On pairs that are scored a response at a time, a repeat's two calls give one verdict.
        agreeing = (calls == decision).any(axis=1) if verdicts.one_order else (calls == decision).sum(axis=1)
        asked = np.zeros((repeats, len(decision)), dtype=bool)
        asked[verdicts.rows["repeat"], verdicts.rows["position"]] = True
        values = np.where(verdicts.scored & asked.all(axis=0), agreeing.sum(axis=0), np.nan)
        noun = "repeats" if orders == 1 else f"calls ({repeats} in each order)"
        doubt = differing(verdicts.labels[0], list(verdicts.labels[1:])).max(axis=0)
        rule = partial(_agreeing, noun, repeats * orders)
        yield Confidence("repeats", values, decision, rule, doubt, "changes between repeats")
    if orders == 2:
        values = np.where(verdicts.both_orders, 1 + (calls[0, 0] == calls[0, 1]), np.nan)
        doubt = 1.0 * (verdicts.both_orders & ~verdicts.order_consistent)
        yield Confidence("both orders", values, decision, _orders_agreeing, doubt, "changes with the order")


def _from_votes(study: Study, verdicts: Verdicts, members: list[Verdicts]) -> Confidence:
    decisions = decisions_of(study)
    decision = decisions.of(verdicts.label)
    votes = np.where(verdicts.scored, np.sum([decisions.of(one.label) == decision for one in members], axis=0), np.nan)
    doubt = np.nan_to_num(2 * (1 - votes / len(members))).clip(0, 1)
    return Confidence("votes", votes, decision, partial(_agreeing, "members", len(members)), doubt, "is divided")


def _by_rank(source: str, values: Floats, decision: Ints, rule: Callable[[float], str], sign: str) -> Confidence:
    """A confidence on a scale that means nothing by itself. The least sure fifth of the verdicts count as doubtful."""
    values = np.where(decision == MISSING, np.nan, values)
    return Confidence(source, values, decision, rule, share_surer(values) ** 3 * np.isfinite(values), sign)


def share_surer(values: Floats) -> Floats:
    """For each item, the share of the items with a higher confidence. Equal ones count half, and NaN gets a half."""
    rank = pd.Series(values).rank(ascending=False).to_numpy()
    return np.nan_to_num((rank - 0.5) / max(np.isfinite(values).sum(), 1), nan=0.5)


def differing(label: Ints, others: list[Ints]) -> Floats:
    """The share of the usable other verdicts that differ."""
    usable, differ = np.zeros(label.shape), np.zeros(label.shape)
    for other in others:
        both: Bools = (other != MISSING) & (label != MISSING)
        usable, differ = usable + both, differ + (both & (other != label))
    return differ / np.maximum(usable, 1)


def _varies(values: Floats) -> bool:
    known = values[np.isfinite(values)]
    return bool(len(known) and np.ptp(known))


def _at_least(where: str, threshold: float) -> str:
    return f"accept its verdict {where} {threshold:.15g} or more"


def _agreeing(noun: str, total: int, threshold: float) -> str:
    if threshold < 1:
        return _EVERY_VERDICT
    if threshold < total:
        return f"accept its verdict where at least {threshold:g} of the {total} {noun} give it"
    return f"accept its verdict where {'both' if total == 2 else f'all {total}'} {noun} agree"


def _orders_agreeing(threshold: float) -> str:
    return "accept its verdict where both orders agree" if threshold > 1 else _EVERY_VERDICT

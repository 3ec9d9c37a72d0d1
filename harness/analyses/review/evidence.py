"""The labels on which a judge's threshold is tested, or the reason why there can be no test."""

import hashlib
from dataclasses import dataclass, replace

import numpy as np

from harness.analyses.figure import Undefined
from harness.analyses.periods.monitoring import first_graded_period, in_graded_periods, monitorings_of
from harness.analyses.review.by_group import WeakSlice, in_labelled_groups, weak_slices_of
from harness.analyses.review.confidence import Confidence, confidence_of, from_score, has_fitted_cuts, members_of
from harness.analyses.review.decisions import decisions_of
from harness.analyses.review.score_rules import cuts_fitted_to, decided_by
from harness.analyses.selection.by_group import groups_of
from harness.analyses.selection.judged import JudgedItems, judges_of_all_items, random_sample_p
from harness.analyses.selection.selection import DRAW_A_SHEET
from harness.analyses.study import Study
from harness.analyses.trust.leaks import why_flattered
from harness.corpus import rules
from harness.stats.arrays import MISSING, Bools, Floats, Ints
from harness.stats.risk_control import Labelled, fewest_labels
from harness.stats.statistic import FEW_CLUSTERS
from harness.verdicts.by_item import Verdicts

_ONE_IN = 4
"""The labels of one cluster in this many are set aside to fit the cuts between a judge's scores."""
_RANDOMNESS_LEVEL = 0.001
NO_SIGN = (
    "it shows no sign of confidence, so nothing tells its safe verdicts from the rest; record a `confidence` or a "
    "score with each verdict, read its logits, repeat its calls with `conditions.repeats`, or put it on a panel"
)
_PICKED_BY_CONFIDENCE = Undefined(
    f"the labelled items look picked: its confidence on them differs from that on the rest; {DRAW_A_SHEET}"
)


@dataclass(frozen=True)
class Evidence:
    """One judge's confidence beside one pool's labels. The arrays have an entry for every item, unless noted."""

    confidence: Confidence
    tested: Labelled
    """Only the items on which thresholds are tested. Those whose label or verdict is not known count as errors.
    Those of a weak slice have no confidence, so that thresholds are tested on the items that they will decide."""
    group: Ints
    """For each of the `tested` items, its group of `by`, or `MISSING`."""
    labels: Floats
    """Items × decisions: the pool's shares, or zeros."""
    weight: Floats
    """Of the labelled and the skipped items, and 0 for the rest."""
    stands_for: Floats
    """The weights by which the share that is automated is estimated."""
    covered: Bools
    """Whether the item is of a group that has labels."""
    graded: Bools
    """Whether the item is of the periods on which judges are measured. Earlier verdicts came from another judge."""
    weak_slices: tuple[WeakSlice, ...]
    contrary: float
    """For a judge that gives scores, the highest confidence at which two cuts decide an item differently: that fitted
    to the labels set aside, and that fitted to all. A threshold must lie above it. For other judges it is −∞.
    """
    notes: tuple[str, ...]
    """Clauses on how the labels were used."""


def evidence_for(study: Study, verdicts: Verdicts, pool: str) -> Evidence | Undefined:
    """Gather the evidence in a `study` of all the items.

    A judge with no sign of confidence has none on any item, so no threshold takes its verdicts.
    """
    if not verdicts.scored.any() and not has_fitted_cuts(verdicts):
        return Undefined("it has no usable verdict")
    found = _evidence(study, verdicts, pool)
    lacks = confidence_of(study, verdicts.judge) is None and not has_fitted_cuts(verdicts)
    return Undefined(NO_SIGN) if lacks and isinstance(found, Undefined) else found


def _evidence(study: Study, verdicts: Verdicts, pool: str) -> Evidence | Undefined:
    confidence, judged = confidence_of(study, verdicts.judge), judges_of_all_items(study).get(verdicts)
    if not pool or judged is None:
        return _too_few(study, 0)
    if any(one.judge_changed or one.monitor.judge_in_doubt for one in monitorings_of(study, verdicts, pool)):
        return Undefined("it may have changed for the worse, so its earlier periods cannot vouch for a threshold")
    if reason := _obstacle(study, verdicts, pool):
        return Undefined(reason)
    selection, covered = study.selections[pool], in_labelled_groups(study, pool)
    graded = in_graded_periods(study)
    if selection.second_phase and selection.second_phase.last_period < first_graded_period(study):
        selection = replace(selection, weight=selection.first_weight, second_phase=None)
    weight = _weights(study, pool, judged, selection.weight * graded)
    if (clusters := len(np.unique(study.corpus.clusters[(weight > 0) & selection.draws.rated]))) < FEW_CLUSTERS:
        return _too_few(study, clusters)
    if confidence is None and has_fitted_cuts(verdicts):
        return Undefined(NO_SIGN)
    stands_for = weight
    if confidence is None:
        unknown = np.full(len(weight), np.nan)
        confidence = Confidence("", unknown, decisions_of(study).of(verdicts.label), str, unknown, "")
    elif _reaches_unrated(study, verdicts, judged, confidence):
        stands_for = np.bincount(judged.rows, judged.stands_for, len(weight)) * graded.astype(float)
        if _picked(study, verdicts, pool, confidence, selection.first_weight):
            # Once a rule is deployed, people label what it sends them. Only labels with a recorded chance are safe.
            recorded = selection.first_weight * selection.draws.recorded
            if np.count_nonzero(recorded) < FEW_CLUSTERS or _picked(study, verdicts, pool, confidence, recorded):
                return _PICKED_BY_CONFIDENCE
            weight = _weights(study, pool, judged, selection.weight * selection.draws.recorded * graded)
    notes, contrary, testing = [], -np.inf, weight
    if has_fitted_cuts(verdicts):
        confidence, testing, contrary = _with_labels_set_aside(study, verdicts, pool, weight)
        notes.append("a quarter of the labels placed the cut between its scores, and the rest tested the rule")
    labels = _labels(study, pool)
    tested, assumed = _tested(study, verdicts, pool, confidence, labels, testing)
    if recheck := selection.second_phase:
        rescaled = weight.sum() / selection.weight[weight > 0].sum()
        tested = tested._replace(unseen_weight=float(recheck.weight_if_wrong[graded].max()) * rescaled)
        notes.append("the bound allows for errors among the labels that were not re-checked")
    group = np.full(len(tested.error), MISSING)
    if groups := groups_of(study):
        group[: np.count_nonzero(testing)] = groups.of_item[testing > 0]
    weak = weak_slices_of(study, verdicts.judge)
    for one in weak:
        if not one.is_period:
            tested.confidence[np.flatnonzero(one.items[testing > 0])] = np.nan
    if any(one.is_period for one in weak):
        notes.append("the labels of a period in which it fails still count, since new items may resemble it")
    return Evidence(
        confidence, tested, group, labels, weight, stands_for, covered, graded, weak, contrary, (*notes, *assumed)
    )


def _too_few(study: Study, clusters: int) -> Undefined:
    fewest = max(fewest_labels(study.settings.primary.max_error or 0), FEW_CLUSTERS)
    have = f"too few labels: they are on {clusters} independent item{'' if clusters == 1 else 's'}"
    return Undefined(
        f"{have if clusters else 'no item has a label'}; a threshold takes {fewest:,} labels even if the judge never "
        "errs, and usually a few hundred, for which `harness label` draws a sheet"
    )


def _obstacle(study: Study, verdicts: Verdicts, pool: str) -> str:
    """Why these labels cannot test any threshold of this judge, however many they are. Otherwise ""."""
    judges = _with_members(study, verdicts)
    if reason := study.withheld(verdicts.judge, pool).reason:
        return reason
    if study.selections[pool].true_shares:
        return f"the labelled items were picked by their label, which hides how often it errs; {DRAW_A_SHEET}"
    if verdicts.left_out.any() and (reason := why_flattered(study.rated, study.rated.primary[verdicts.judge], pool)):
        return reason
    if any(map(has_fitted_cuts, judges[1:])):
        return "its members' scores are cut at thresholds that were fitted to these labels; use one member's rule"
    if study.manifest.config.get("holdout") and not study.manifest.final and latest_version(study, verdicts) > 1:
        return "it was edited with these items in view, which flatters it; take the rule from `harness run --final`"
    return ""


def _with_members(study: Study, verdicts: Verdicts) -> list[Verdicts]:
    """The verdicts themselves and, for a panel, those of every judge within it."""
    return [verdicts, *(one for member in members_of(study, verdicts.judge) for one in _with_members(study, member))]


def latest_version(study: Study, verdicts: Verdicts) -> int:
    """The number of the judge's version in its run folder. For a panel, the highest of its members'."""
    names = {one.judge for one in _with_members(study, verdicts)}
    return max(record.version for record in study.manifest.judges if record.name in names)


def _weights(study: Study, pool: str, judged: JudgedItems, weight: Floats) -> Floats:
    """The weights of the pool's labelled and skipped items. Those that the judge saw stand for their whole stratum."""
    selection, seen = study.selections[pool], np.bincount(judged.rows, minlength=len(weight)) > 0
    labelled, stratum = weight * selection.draws.rated, study.sample.stratum - MISSING
    of_all, of_seen = np.bincount(stratum, labelled), np.bincount(stratum, labelled * seen)
    factor = of_all / np.where(of_seen > 0, of_seen, np.inf)
    weights: Floats = labelled * seen * factor[stratum] + weight * selection.draws.skipped * selection.counts_skips
    return weights


def _reaches_unrated(study: Study, verdicts: Verdicts, judged: JudgedItems, confidence: Confidence) -> bool:
    """Whether the unrated items have a confidence too. They may lack the repeats that the rated ones have."""
    rated, known = study.corpus.rated, np.isfinite(confidence.values)
    if judged.too_few or not (verdicts.scored & ~rated).any() or not (verdicts.scored & rated).any():
        return False
    return bool(2 * known[verdicts.scored & ~rated].mean() >= known[verdicts.scored & rated].mean())


def _picked(study: Study, verdicts: Verdicts, pool: str, confidence: Confidence, weight: Floats) -> bool:
    """Whether the confidence on the items with these weights differs from that on all items, beyond chance."""
    if has_fitted_cuts(verdicts):
        return False  # The selection has tested the scores themselves.
    judged = judges_of_all_items(study)[verdicts]
    kept = in_labelled_groups(study, pool)[judged.rows] & ~verdicts.leaked[judged.rows]
    rows = judged.rows[kept]
    judged = JudgedItems(
        rows, judged.stands_for[kept], confidence.values[rows, None], judged.shares[kept], False, judged.left_out[kept]
    )
    return random_sample_p(study, weight, study.selections[pool].by_chance, {verdicts: judged}) < _RANDOMNESS_LEVEL


def _with_labels_set_aside(
    study: Study, verdicts: Verdicts, pool: str, weight: Floats
) -> tuple[Confidence, Floats, float]:
    """A score's confidence from cuts that are fitted to some clusters, the weights of the others, and `contrary`.

    The cuts decide which rules are tested, so the labels that place them must not test them too.
    """
    scores, rows = verdicts.scores, np.flatnonzero(weight)
    assert scores is not None
    seed, names = study.settings.sample.seed, study.corpus.items["cluster"].iloc[rows].tolist()
    aside = np.zeros(len(weight), dtype=bool)
    aside[rows] = [hashlib.sha256(f"cuts {seed}:{name}".encode()).digest()[0] % _ONE_IN == 0 for name in names]
    confidence = from_score(study, verdicts, cuts_fitted_to(study, scores, pool, weight * aside))
    by_all = decided_by(study, scores, cuts_fitted_to(study, scores, pool, weight))
    contrary = np.nan_to_num(confidence.values[confidence.decision != by_all], nan=-np.inf).max(initial=-np.inf)
    return confidence, weight * ~aside, float(contrary)


def _labels(study: Study, pool: str) -> Floats:
    """Items × decisions, under the headline rule and without the review queue's ratings.

    An item that the rule leaves out, because its raters split, has each of its ratings counted.
    """
    corpus, reviewed = study.corpus, study.selections[pool].draws.reviewed
    if reviewed.any():
        corpus = corpus.with_ratings(~np.isin(np.arange(len(corpus.ratings)), corpus.by_pool[pool].row[reviewed]))
    by_rule, by_rating = (rules.aggregated_labels(corpus, pool, rule, (pool,)) for rule in (study.rule, "per_rater"))
    return decisions_of(study).summed(np.where(by_rule.any(axis=1, keepdims=True), by_rule, by_rating))


def _tested(
    study: Study, verdicts: Verdicts, pool: str, confidence: Confidence, labels: Floats, weight: Floats
) -> tuple[Labelled, list[str]]:
    """The items that have a weight, with the worst assumed of whatever is not known, and a clause for each such kind.

    They keep their order, and are followed by the skipped rows whose items are not known.

    A skipped item is an error. One whose confidence is not known either is an error at every threshold, and so is an
    item in the judge's prompt, unless another version judged it rightly.
    """
    selection, rows = study.selections[pool], np.flatnonzero(weight)
    error = 1 - labels[rows, confidence.decision[rows]] * (confidence.decision[rows] != MISSING)
    unasked = selection.draws.skipped[rows] & (verdicts.replies()[rows] == 0)
    pasted = verdicts.leaked[rows] & (error >= 0.5)
    values = np.where(unasked | pasted, np.inf, confidence.values[rows])
    unlisted = int(selection.draws.unlisted.sum()) if selection.counts_skips else 0
    clusters = np.unique(study.corpus.clusters[rows], return_inverse=True)[1]
    tested = Labelled(
        np.append(values, np.full(unlisted, np.inf)),
        np.append(error, np.ones(unlisted)),
        np.append(weight[rows], np.full(unlisted, selection.unlisted_weight / max(unlisted, 1))),
        np.append(clusters, len(rows) + np.arange(unlisted)),
    )
    counts = {"that raters skipped": selection.skips, "that its prompt holds without a right verdict": pasted.sum()}
    return tested, [f"the items {which} ({count:,}) count as errors" for which, count in counts.items() if count]

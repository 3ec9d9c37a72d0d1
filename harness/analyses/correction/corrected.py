"""What would the pool's score be on all items: overall, for each model or group, and between them?"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import combinations, product
from typing import Any

import numpy as np
import pandas as pd

from harness.analyses.correction.differences import differences
from harness.analyses.correction.estimates import (
    BY_LABEL,
    JUDGE_ALONE,
    LABELS_ALONE,
    Correction,
    Estimates,
    ItemSubset,
    ScoreEstimate,
)
from harness.analyses.correction.group_sizes import group_sizes
from harness.analyses.correction.labelled import by_error_rates
from harness.analyses.correction.margins import subset_margins
from harness.analyses.correction.of_groups import MOST_COMPARED, GroupScore, compared_groups, group_scores, score_since
from harness.analyses.correction.sides import scored_side
from harness.analyses.figure import Caveat, Figure, Measured, Outputs, Table, Undefined
from harness.analyses.keys import CURRENT, WHOLE, Metric, Name, Pair, Slice, TableKind
from harness.analyses.periods.monitoring import first_current_period
from harness.analyses.rater_terms import rater_term
from harness.analyses.replies.missing import MANY_LOST
from harness.analyses.selection.by_group import groups_of
from harness.analyses.selection.judged import judges_of_all_items
from harness.analyses.selection.selection import DRAW_A_SHEET, FEW_UNREACHED, SURELY_DRAWN
from harness.analyses.study import Study
from harness.corpus.groups import Groups
from harness.corpus.sample import Role
from harness.messages import private, public
from harness.stats.arrays import MISSING
from harness.stats.correction import among_applicable, labels_to_halve

CORRECTED_SCORE = Metric("corrected_score", "credit").means(
    "The pool's mean rating or win rate on all items, from the judge and random labels."
)
CORRECTED_SHARE = Metric("corrected_share", "share").means(
    "The pool's share of a label on all items, from the judge and random labels."
)
LABEL_WORTH = TableKind("label_worth", "What a judge was worth in labels, and how many more would halve the interval.")

_MOST_MODELS = 300
_GROUPS_UNSEEN = Undefined("the judge saw too little of some groups to speak of all items")


def analyse(study: Study) -> Outputs:
    whole, sample, groups = study.population, study.settings.sample, groups_of(study)
    unrated = (whole.sample.role == Role.UNRATED).any()
    if groups and not sample.takes_unrated:
        yield Caveat(public("`by` gives each group a corrected score only with `sample: {from: all}`."), serious=True)
        groups = None
    if not (sample.takes_unrated or (sample.labelled and unrated)):
        return
    yield from _what_is_left_out(whole, groups)
    judges = judges_of_all_items(whole)
    if groups:
        yield group_sizes(whole, groups)
        if not judges:
            yield Caveat(public("`by` compares groups by their corrected scores, which take a judge."), serious=True)
    worth: list[dict[str, Any]] = []
    for verdicts, judged in judges.items():
        if (lost := int((np.isnan(judged.scores[:, 0]) & ~judged.left_out).sum())) > MANY_LOST * len(judged.rows):
            text = f"{verdicts.judge} has no usable verdict on {lost:,} of {len(judged.rows):,} items."
            effect = "Its own figures leave them out. Only a score that is corrected with labels covers them."
            yield Caveat(public(f"{text} {effect}"), serious=True)
    labels = range(len(study.scale.labels)) if study.scale.credit is None else [None]
    for pool, verdicts, label in product(whole.corpus.pools, judges, labels):
        yield from _Figures(study, Correction(whole, verdicts, pool, label), groups, worth).all()
    if worth:
        yield Table(LABEL_WORTH, pd.DataFrame(worth).astype({"more_to_halve": "Int64"}))


def _what_is_left_out(study: Study, groups: Groups | None) -> Iterator[Caveat]:
    models = len(study.corpus.models[0])
    if models > MOST_COMPARED and (study.scale.paired or not groups):
        most = f"differences up to {MOST_COMPARED} models, and scores up to {_MOST_MODELS}"
        yield Caveat(public(f"There are {models:,} models, and corrected figures cover {most}."))
    if groups is None:
        return
    column, count = private(groups.column, instead="the column", kind="column"), len(groups.names)
    if blank := int((groups.of_item == MISSING).sum()):
        text = public(f"{blank:,} of the {len(study.corpus):,} items have no value for ") + column
        effect = public(". They count in the overall figures, and in no group's.")
        yield Caveat(text + effect, serious=blank > FEW_UNREACHED * len(study.corpus))
    if count == 1:
        yield Caveat(public("There is only one value of ") + column + public(", so no groups are compared."))
    elif not compared_groups(groups):
        yield Caveat(public(f"There are {count:,} groups, and differences are given for up to {MOST_COMPARED}."))


@dataclass(frozen=True)
class _Figures:
    """The figures of one correction: overall, for each model or group, and for their differences."""

    study: Study
    correction: Correction
    groups: Groups | None
    worth: list[dict[str, Any]]
    """The rows of the table `label_worth`, to which this adds."""

    def all(self) -> Iterator[Figure]:
        whole = self.correction.all_items()
        figures = list(self._overall(self.correction.predicted(whole)))
        # Without `from: all`, the unrated items are known by their verdicts alone.
        if self.study.settings.sample.takes_unrated and (self.study.scale.paired or not self.groups):
            figures += self._of_models(whole)
        yield from figures
        if self.groups and self.groups.periods:
            yield from self._of_current_periods(figures)
        if self.groups:
            yield from self._of_groups(self.groups)

    def _overall(self, part: ItemSubset) -> Iterator[Figure]:
        correction, key = self.correction, self._key()
        estimates = correction.estimates(part)
        if correction.leaked():
            pass
        elif self.study.selections[correction.pool].true_shares:
            del estimates[""]
            found = by_error_rates(correction.study, correction.pool, correction.credit, correction.span)
            yield self._figure(key, "", found)
        elif self.groups and self._misses_groups(self.groups):
            estimates = dict.fromkeys(estimates, _GROUPS_UNSEEN)
        elif unlabelled := self._unlabelled_model():
            lack = Undefined(f"the labels leave out {unlabelled}, so they are not a sample of all items")
            estimates |= {"": lack, LABELS_ALONE: lack}
        self._note_worth(key, part, estimates)
        yield from (self._figure(key, *entry) for entry in estimates.items())

    def _of_models(self, whole: ItemSubset) -> Iterator[Figure]:
        """Yield each model's figures and their differences.

        The regression of labels on verdicts has one slope for all models or, on pairs, one for each.
        """
        correction = self.correction
        names, models = correction.study.corpus.models
        if not 0 < len(names) <= _MOST_MODELS:
            return
        models, found = models[correction.judged.rows], []
        within = whole if self.study.scale.paired else correction.predicted(whole, models[:, 0])
        for number, name in enumerate(names):
            part = within.take(np.flatnonzero((models == number).sum(axis=1) == 1))
            if self.study.scale.paired:
                part = correction.predicted(correction.seen_from(part, number))
            estimates = self._unless_picked_by_label(correction.estimates(part), "model")
            yield from self._of_subset(self._key(name), part, estimates)
            if len(names) <= MOST_COMPARED:
                found.append(GroupScore(name, part, estimates))
        if self.groups and found:
            # Where each group has a model of its own, the models' difference must have the sign of the groups'.
            of_item, of_all = self.groups.of_item[:, None], correction.study.corpus.models[1]
            earliest = {name: np.where(of_all == one, of_item, np.inf).min() for one, name in enumerate(names)}
            found.sort(key=lambda one: earliest[one.name])
        for before, after in combinations(found, 2):
            pair = Pair(before.name, after.name)
            yield from self._differences(self._key(pair), pair, before, after)

    def _of_current_periods(self, of_all: list[Figure]) -> Iterator[Figure]:
        """Yield the figures since the baseline or the last change in quality. With neither, they repeat `of_all`."""
        correction = self.correction
        first = first_current_period(self.study, correction.pool)
        if not (first or self.study.selections[correction.pool].of_earlier_items):
            yield from (replace(one, slice=CURRENT) for one in of_all if not isinstance(one.subject, Pair))
            return
        names = correction.study.corpus.models[0] if self.study.scale.paired else []
        for model in (None, *range(len(names) if len(names) <= _MOST_MODELS else 0)):
            part, estimates = score_since(correction, first, model)
            key = self._key("" if model is None else names[model]) | {"slice": CURRENT}
            yield from self._of_subset(key, part, self._unless_picked_by_label(estimates, "period"))

    def _of_groups(self, groups: Groups) -> Iterator[Figure]:
        correction, found = self.correction, []
        side = scored_side(self.study)
        for one in group_scores(self.study, correction.verdicts, correction.pool, correction.label, side):
            found.append(one._replace(estimates=self._unless_picked_by_label(one.estimates, "group")))
            yield from self._of_subset(self._key(group=one.name), one.part, found[-1].estimates)
        # A note is shared as it is, so it must not hold a group's name.
        places = Pair("the first group", "the second group")
        for first, second in compared_groups(groups):
            key = self._key(group=Pair(groups.names[first], groups.names[second]))
            yield from self._differences(key, places, found[first], found[second])

    def _unless_picked_by_label(self, estimates: Estimates, what: str) -> Estimates:
        if self.correction.leaked() or not self.study.selections[self.correction.pool].true_shares:
            return estimates
        return estimates | {
            "": Undefined(f"{BY_LABEL.reason}, which gives no {what} a figure of its own; {DRAW_A_SHEET}")
        }

    def _of_subset(self, key: dict[str, Any], part: ItemSubset | None, estimates: Estimates) -> Iterable[Figure]:
        if part:
            self._note_worth(key, part, estimates)
        return self._with_margins(key, estimates, part)

    def _differences(self, key: dict[str, Any], names: Pair, before: GroupScore, after: GroupScore) -> Iterable[Figure]:
        estimates = differences(self.correction, names, before.estimates, after.estimates)
        return self._with_margins(key, estimates, after.part, before.part)

    def _with_margins(
        self, key: dict[str, Any], estimates: Estimates, part: ItemSubset | None, minus: ItemSubset | None = None
    ) -> Iterator[Figure]:
        for variant, found in estimates.items():
            margins = (
                subset_margins(self.correction, variant, part, minus) if isinstance(found, ScoreEstimate) else None
            )
            yield self._figure(key | {"margins": margins}, variant, found)

    def _misses_groups(self, groups: Groups) -> bool:
        """Whether the judge saw none of the unrated items in groups that hold more than a few of the items."""
        unrated, rows = ~self.correction.study.corpus.rated, self.correction.judged.rows
        sizes, seen = (
            np.bincount(of - MISSING, minlength=len(groups.names) + 1)
            for of in (groups.of_item[unrated], groups.of_item[rows[unrated[rows]]])
        )
        missed = sizes[(seen == 0) & (sizes * seen.sum() >= SURELY_DRAWN * sizes.sum())]
        return bool(missed.sum() > FEW_UNREACHED * len(unrated))

    def _unlabelled_model(self) -> str:
        """A model without labels that a random draw would not have missed, or "" if there is none."""
        labelled = self.correction.labelled
        names, models = self.correction.study.corpus.models
        items, models = labelled.items, models[self.correction.judged.rows]
        missed = np.setdiff1d(np.arange(min(len(names), _MOST_MODELS)), models[items.labelled])
        for number in missed if len(items.labelled) and not labelled.own_sheets else ():
            its = (models == number).any(axis=1)
            clusters, among, drawn = (len(np.unique(items.cluster[of])) for of in (its, slice(None), items.drawn))
            if min(items.drawn.sum() * its.mean(), drawn * clusters / among) >= SURELY_DRAWN:
                return names[int(number)]
        return ""

    def _note_worth(self, key: dict[str, Any], part: ItemSubset, estimates: Estimates) -> None:
        """Adds this subset's row to the table `label_worth`."""
        both, alone = estimates.get(""), estimates[LABELS_ALONE]
        if not (isinstance(both, ScoreEstimate) and isinstance(alone, ScoreEstimate)):
            return
        # Labels that were weighted by the verdict already hold what the judge is worth, and picked labels that stand
        # for themselves alone would inflate the count.
        selection = self.study.selections[self.correction.pool]
        if selection.post_strata or selection.has_picked_labels:
            return
        outcome = among_applicable(part.items, part.outcome)
        gain = alone.mean.variance / both.mean.variance if both.mean.variance > 1e-18 else 1
        self.worth.append(
            key
            | {
                "items": round(part.items.stands_for.sum()),
                "clustered": bool(np.bincount(part.items.cluster).max() > 1),
                "labels": both.n,
                "worth": round(min(both.n * gain, part.items.stands_for.sum())),
                "more_to_halve": labels_to_halve(part.items, part.prediction, outcome, both.mean.variance),
                "rare_outcome": both.rare,
            }
        )

    def _key(self, model: Name = "", group: Name = "") -> dict[str, Any]:
        correction = self.correction
        part = Slice([(self.groups.column, group)]) if self.groups and group else WHOLE
        key = {**correction.verdicts.key, "pool": correction.pool}
        if correction.label is None:
            return key | {"subject": model, "slice": part}
        label = self.study.scale.labels[correction.label]
        return key | {"subject": label, "slice": Slice([("model", model)]) if model else part}

    def _figure(self, key: dict[str, Any], variant: str, found: ScoreEstimate | Measured | Undefined) -> Figure:
        metric = CORRECTED_SCORE if self.correction.label is None else CORRECTED_SHARE
        if not isinstance(found, ScoreEstimate):
            return Figure(metric, found, variant=variant, **key)
        mean = found.mean
        raters = rater_term(self.study, {self.correction.pool: found.raters}) if found.raters else None
        wider = raters if raters is None or isinstance(raters, Undefined) else mean.interval(raters)
        interval = wider if found.other_raters else mean.interval()
        value = Measured(mean.estimate, found.n, interval, len(mean.labelled), wider)
        notes = {
            "uncorrected": variant == JUDGE_ALONE,
            "the interval covers skipped items": mean.below.shift > 0 or mean.above.shift > 0,
            "no rater labelled both sides, so the interval allows for other raters": found.other_raters,
            "rare outcome: the judge does not narrow the interval": found.rare,
        }
        note = "; ".join(filter(notes.get, notes))
        return Figure(metric, value, variant=variant, note=note, worst=found.worst, **key)

"""A pool's score on a set of items, in three ways: corrected, by the judge alone, and by the labels alone."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from harness.analyses.correction.labelled import LabelledItems, SkippedItems, labelled_items
from harness.analyses.figure import Undefined
from harness.analyses.rater_terms import Contributions
from harness.analyses.selection.judged import JudgedItems, judges_of_all_items
from harness.analyses.study import Study
from harness.memo import memoised
from harness.stats.arrays import MISSING, Floats, Ints
from harness.stats.correction import (
    RARE_SHARE,
    WeightedItems,
    among_applicable,
    corrected_mean,
    no_narrower_than,
    predict,
    standardise,
    with_unseen_outcomes,
    with_worst_cases,
)
from harness.stats.label_weights import unequal
from harness.stats.mean_estimate import MeanEstimate
from harness.stats.statistic import SHARE, Interval, Span
from harness.verdicts.by_item import Verdicts

JUDGE_ALONE, LABELS_ALONE = "judge_alone", "labels_alone"
NO_LABELS = Undefined("no labels")
UNSEEN = Undefined("the judge saw too few of the unrated items")
BY_LABEL = Undefined("the labelled items were picked by their label")
_LEAKED = Undefined("the judge's prompt holds labelled items, so the labels do not show how often it errs")
_FEW_LEFT_OUT = 0.01
"""Up to this share of the labelled items may be left out as leaks, which moves a share by about a point at most."""
_NO_VERDICT = {
    False: Undefined("no usable verdict"),
    True: Undefined("its scores are on a scale of their own, and it takes rated items to turn them into labels"),
}
_FEWEST_CLUSTERS = 5
"""With labels on fewer independent prompts, there is no estimate."""
_FEW_EVENTS = 8
"""An outcome counts as rare only while fewer labels than this differ from the commonest."""
_MOST_COLUMNS = 12
"""On a nominal scale with more labels, a label's share is predicted from that label's score alone."""
_UNSEEN_WITH_EQUAL_WEIGHTS = 0.5
"""The share of the allowance for unseen errors that equal weights take, since Wilson's interval holds a part of it."""
_FEW_LOST = 0.03
"""Where a larger share of items has no verdict, the judge's own score comes with the range that they allow."""


class ItemSubset(NamedTuple):
    """The items of one figure: all of them, one model's or one group's."""

    rows: Ints
    """Positions in `JudgedItems.rows`, in order."""
    items: WeightedItems
    sign: Floats
    """1 for each item, or −1 on a pair where the model is response B, so that it earns what A does not."""
    own: Floats
    """What the judge's verdict earns."""
    outcome: Floats
    """What the pool's ratings earn; NaN without any."""
    prediction: Floats
    skips: SkippedItems

    def take(self, places: Ints) -> "ItemSubset":
        """The subset of the items at these places."""
        values = {name: getattr(self, name)[places] for name in self._fields if name != "skips"}
        return ItemSubset(**values, skips=self.skips._replace(weight=self.skips.weight[places]))


class ScoreEstimate(NamedTuple):
    """One estimate of a score, with its number of labels and each rating's part in its error."""

    mean: MeanEstimate
    n: int
    raters: Contributions | None = None
    rare: bool = False
    """Whether so few labels differ from the commonest that they cannot show what the judge is worth."""
    worst: Interval | None = None
    """The range of the judge's own score over any verdicts that the lost items could have had."""
    other_raters: bool = False
    """Whether it is a difference whose sides share no rater, so that only the interval for raters in general holds."""

    def minus(self, other: "ScoreEstimate") -> "ScoreEstimate":
        raters = None
        if self.raters and other.raters:
            raters = Contributions(self.raters.values - other.raters.values, self.raters.counted | other.raters.counted)
        worst = None
        if self.worst or other.worst:
            first, second = (one.worst or Interval(one.mean.estimate, one.mean.estimate) for one in (self, other))
            worst = Interval(first.low - second.high, first.high - second.low)
        return ScoreEstimate(self.mean.minus(other.mean), min(self.n, other.n), raters, worst=worst)


Estimates = dict[str, ScoreEstimate | Undefined]
"""By variant: "" is the corrected estimate, beside `JUDGE_ALONE` and `LABELS_ALONE`."""


@dataclass(frozen=True)
class Correction:
    """The correction of one judge's verdicts by one pool's labels, for one label's share or for the mean credit."""

    study: Study
    """The study of all items."""
    verdicts: Verdicts
    pool: str
    label: int | None
    """The label's place on a nominal scale, and None on any other."""

    @property
    def judged(self) -> JudgedItems:
        return judges_of_all_items(self.study)[self.verdicts]

    @property
    def labelled(self) -> LabelledItems:
        return _labelled(self.study, self.verdicts, self.pool)

    @property
    def credit(self) -> Floats:
        """What each label earns."""
        scale = self.study.scale
        return np.eye(len(scale.labels))[self.label] if scale.credit is None else scale.credit

    @property
    def span(self) -> Span:
        return SHARE if self.label is not None else (float(self.credit.min()), float(self.credit.max()))

    @property
    def scores(self) -> Floats:
        """Judged items × columns: the predictors of the outcome."""
        many = self.label is not None and len(self.credit) > _MOST_COLUMNS
        return self.judged.scores[:, [self.label or 0]] if many else self.judged.scores

    def all_items(self) -> ItemSubset:
        """All the judged items, with no prediction yet."""
        item, size, credit = self.labelled.item, len(self.judged.rows), self.credit
        used = item != MISSING
        earned = np.bincount(item[used], credit[self.study.corpus.by_pool[self.pool].label[used]], size)
        ratings = np.bincount(item[used], minlength=size)
        outcome, own = earned / np.where(ratings > 0, ratings, np.nan), self.judged.shares @ credit
        items, skips = self.labelled.items, self.labelled.skips
        return ItemSubset(np.arange(size), items, np.ones(size), own, outcome, np.zeros(size), skips)

    def predicted(self, part: ItemSubset, system: Ints | None = None) -> ItemSubset:
        """The subset with predictions from a slope that is fitted to its own labels."""
        z = standardise(part.sign[:, None] * self.scores[part.rows], part.items.stands_for)
        return part._replace(prediction=predict(part.items, z, among_applicable(part.items, part.outcome), system))

    def seen_from(self, part: ItemSubset, model: int, opponent: bool = False) -> ItemSubset:
        """A subset of pairs that all have this model on one side, with what that side earns, or else its `opponent`."""
        is_first = self.study.corpus.models[1][self.judged.rows[part.rows], 0] == model
        side = np.where(is_first != opponent, 1.0, -1.0)
        own, outcome = (0.5 + side * (values - 0.5) for values in (part.own, part.outcome))
        return part._replace(sign=side, own=own, outcome=outcome)

    def estimates(self, part: ItemSubset, of_a_group: bool = False) -> Estimates:
        """The subset's three estimates.

        The few labels of one model or group may show none of the judge's errors, so its interval allows for unseen
        ones. For a share, that takes the place of the cruder guard for a rare outcome, which gives up the judge.
        """
        rated, span = ~np.isnan(part.outcome), self.span
        nothing, is_part = np.zeros(len(part.rows)), of_a_group or len(part.rows) < len(self.judged.rows)
        labelled = np.flatnonzero(part.items.weight * rated)
        outcome = among_applicable(part.items, part.outcome)
        clusters = len(np.unique(part.items.cluster[part.items.drawn & rated]))

        def by_labels(prediction: Floats) -> ScoreEstimate | Undefined:
            if clusters < _FEWEST_CLUSTERS:
                few = f"too few labels: they are on {clusters} independent {'prompt' if clusters == 1 else 'prompts'}"
                return Undefined(few) if len(labelled) else NO_LABELS
            yes_no = self.label is not None or bool(np.isin(part.outcome[labelled], span).all())
            mean = corrected_mean(part.items, prediction, outcome, span, yes_no)
            events = len(labelled) - np.unique(part.outcome[labelled], return_counts=True)[1].max()
            weighted = unequal(part.items.weight[part.items.labelled])
            sampled_part = is_part and prediction.any() and len(labelled) < len(part.rows)
            rare = events < min(_FEW_EVENTS, RARE_SHARE * len(labelled))
            rare = rare and not (sampled_part and yes_no and events and not weighted)
            if rare:
                mean = no_narrower_than(mean, corrected_mean(part.items, nothing, outcome, span))
            if weighted or (sampled_part and not rare):
                verdict = self.verdicts.label[self.judged.rows[part.rows]]
                share = 1 if weighted else _UNSEEN_WITH_EQUAL_WEIGHTS
                mean = with_unseen_outcomes(mean, part.items, outcome, verdict, share)
            raters = self._contributions(part, prediction)
            return ScoreEstimate(_with_skips(mean, part, prediction), len(labelled), raters, bool(rare))

        found = {
            "": UNSEEN if self.judged.too_few else by_labels(part.prediction),
            JUDGE_ALONE: self._judge_alone(part),
            LABELS_ALONE: by_labels(nothing),
        }
        if self.study.selections[self.pool].true_shares:
            found[LABELS_ALONE] = BY_LABEL
        if self.leaked(part if of_a_group else None):
            found[""] = _LEAKED
        return found

    def leaked(self, part: ItemSubset | None = None) -> bool:
        """Whether the judge's prompt holds too many of the labelled items: of this subset's, or else of all."""
        left_out = self.judged.left_out if part is None else self.judged.left_out[part.rows]
        return bool(left_out.sum() > _FEW_LEFT_OUT * np.count_nonzero((part or self.labelled).items.weight))

    def _judge_alone(self, part: ItemSubset) -> ScoreEstimate | Undefined:
        scored = ~np.isnan(part.own)
        if self.judged.too_few:
            return UNSEEN
        if not scored.any():
            return _NO_VERDICT[self.verdicts.own_scale]
        everything = replace(part.items, weight=part.items.stands_for * scored, drawn=scored)
        mean = corrected_mean(everything, np.zeros(len(scored)), part.own, self.span, self.label is not None)
        lost = float(np.average(~scored, weights=part.items.stands_for))
        worst = Interval(*((1 - lost) * mean.estimate + lost * end for end in self.span)) if lost > _FEW_LOST else None
        return ScoreEstimate(mean, int(scored.sum()), worst=worst)

    def _contributions(self, part: ItemSubset, prediction: Floats) -> Contributions:
        """Each rating's part in the mean error of the prediction.

        Where a re-check settles some labels and not others, raters are compared on the labels as first given. What the
        re-check changed would otherwise pass for a difference between them.
        """
        counted = np.isin(self.labelled.item, part.rows[part.items.labelled])
        item = np.searchsorted(part.rows, self.labelled.item[counted])
        label, item_weight = self.study.corpus.by_pool[self.pool].label, part.items.weight[item]
        selection = self.study.selections[self.pool]
        if selection.second_phase and selection.second_phase.outside:
            rows, label = self.judged.rows[part.rows[item]], selection.second_phase.first_label
            item_weight = item_weight * selection.first_weight[rows] / selection.weight[rows]
        earned = self.credit[label[counted]]
        residual = np.where(part.sign[item] < 0, 1 - earned, earned) - prediction[item]
        weight, values = item_weight / np.bincount(item)[item], np.zeros(len(counted))
        values[counted] = weight / weight.sum() * (residual - np.average(residual, weights=weight))
        return Contributions(values, counted)


@memoised
def _labelled(study: Study, verdicts: Verdicts, pool: str) -> LabelledItems:
    return labelled_items(study, judges_of_all_items(study)[verdicts], pool)


def _with_skips(mean: MeanEstimate, part: ItemSubset, prediction: Floats) -> MeanEstimate:
    """The mean, widened for any labels that the skipped items could have had.

    Those that are unknown, and those for which no label speaks, could all belong to this subset.
    """
    skips, stands_for = part.skips, part.items.stands_for
    if not (skips.weight.any() or skips.unlisted or skips.unreached):
        return mean
    total = part.items.weight[~np.isnan(part.outcome)].sum() + skips.weight.sum() + skips.unlisted
    unknown = skips.unlisted / total + skips.unreached / stands_for.sum()
    expected = mean.estimate + prediction - np.average(prediction, weights=stands_for)
    return with_worst_cases(mean, expected, skips.weight / total, min(unknown, 1), round(skips.unlisted))

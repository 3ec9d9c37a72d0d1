"""A judge's skill and its recalls, beside those of the raters themselves. The grade rests on these.

Skill is Cohen's kappa with single ratings or, on a rating scale, Spearman's correlation with them.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np
from scipy import sparse

from harness.analyses.agreement import correlation
from harness.analyses.agreement.labels import LabelGroup, group_recall, groups_to_catch
from harness.analyses.figure import Figure, Outputs, Undefined
from harness.analyses.keys import Metric
from harness.analyses.rater_terms import Contributions, rater_term
from harness.analyses.study import Study
from harness.analyses.trust import chance
from harness.corpus.scale import Scale
from harness.memo import memoised
from harness.stats.agreement_coefficients import kappa
from harness.stats.arrays import Bools, Floats, one_hot, row_shares
from harness.stats.rankings import spearman
from harness.stats.statistic import FEW_CLUSTERS, SIGNED, Interval, Span, Statistic, combine
from harness.verdicts.by_item import Verdicts

ADJUSTED_SKILL = Metric("adjusted_skill", "coefficient", better="higher").means(
    "The judge's skill, allowing for disagreement between raters: skill / √max(h, 0.4), at most 1. Skill is kappa, or "
    "on a rating scale the correlation with single ratings, and on pairs it counts single calls. The variant "
    "`between_raters` is h, the same statistic between two raters. Where h is unknown, nothing is adjusted. "
    "Nor is the share of the labels that a re-check settles."
)
RELATIVE_RECALL = Metric("relative_recall", "score", better="higher").means(
    "The judge's recall of this label divided by a rater's, which is the variant `between_raters`: the chance that a "
    "second rater gives the label where the first did. Where that is unknown, it is the recall itself. On a rating "
    "scale, the subject stands for all the ratings on its side of the failure's cut. On the share of the labels "
    "that a re-check settles, a rater's recall counts as 1."
)
LEAST_RELIABILITY, FEWEST_RARE = 0.4, 5
"""The floor on the raters' agreement in the correction for attenuation, and the fewest items that a recall needs."""
_NO_SECOND_RATER = Undefined(f"fewer than {FEW_CLUSTERS} independent items have two raters")
_NOT_ADJUSTED = "not adjusted: the raters' agreement with each other is unknown"


def analyse(study: Study) -> Outputs:
    for verdicts, pool in product(study.unprobed, study.corpus.pools):
        figure = partial(Figure, **verdicts.key, pool=pool)
        yield adjusted_figure(study, verdicts, pool, skill_figure(study, verdicts, pool).value)
        yield figure(ADJUSTED_SKILL, raters_skill(study, verdicts, pool) or _NO_SECOND_RATER, variant="between_raters")
        for group in groups_to_catch(study):
            yield relative_recall_figure(study, verdicts, pool, group)
            theirs = raters_recall(study, verdicts, pool, group) or Undefined("too few such items have two raters")
            yield figure(RELATIVE_RECALL, theirs, subject=group.subject, variant="between_raters")


def skill_key(scale: Scale) -> tuple[Metric, str, str]:
    """The metric, rule and variant under which the results hold a judge's skill."""
    if scale.graded:
        return correlation.CORRELATION, "", "per_rater"
    return chance.JUDGE_KAPPA, "per_rater", "single_call" if scale.paired else ""


def skill(study: Study, verdicts: Verdicts, pool: str, items: Bools) -> tuple[Statistic, Contributions]:
    """Estimate a judge's skill on those of `items` that it scored, with each rating's contribution."""
    if study.scale.graded:
        return correlation.with_single_ratings(study, verdicts, pool, items & study.corpus.by_pool[pool].rated)
    return chance.judge_kappa(study, verdicts.single_call, verdicts.scored, pool, "per_rater", items)


@memoised
def skill_figure(study: Study, verdicts: Verdicts, pool: str) -> Figure:
    metric, rule, variant = skill_key(study.scale)
    value, parts = skill(study, verdicts, pool, verdicts.scored)
    raters = rater_term(study, {pool: parts})
    return Figure(metric, value, **verdicts.key, pool=pool, rule=rule, variant=variant, raters=raters)


def skill_of_table(scale: Scale, table: Floats) -> Floats:
    """Compute skill from contingency tables, whose last two axes are verdicts × ratings."""
    with np.errstate(divide="ignore", invalid="ignore"):
        if scale.graded:
            return spearman(table)
        shares = table / table.sum(axis=(-2, -1), keepdims=True)
        return kappa(np.trace(shares, axis1=-2, axis2=-1), shares.sum(axis=-1), shares.sum(axis=-2))


def attenuation(study: Study, verdicts: Verdicts, pool: str) -> float:
    """What skill is divided by, in Spearman's (1904) correction for attenuation."""
    between = raters_skill(study, verdicts, pool)
    return _skill_divisor(study, pool, between).estimate if between else 1.0


def recall_divisor(study: Study, verdicts: Verdicts, pool: str, group: LabelGroup) -> float:
    """What the recall of this group of labels is divided by, to give the relative recall."""
    theirs = raters_recall(study, verdicts, pool, group)
    return on_unsettled_labels(study, pool, theirs).estimate if theirs else 1.0


def _skill_divisor(study: Study, pool: str, between_raters: Statistic) -> Statistic:
    root = _mapped(lambda h: np.sqrt(np.fmax(h, LEAST_RELIABILITY)), between_raters)
    return on_unsettled_labels(study, pool, root)


def on_unsettled_labels(study: Study, pool: str, divisor: Statistic) -> Statistic:
    """Apply a divisor to the labels that stand as first given. A re-check has taken the errors out of the others."""
    second_phase = study.selections[pool].second_phase
    settled = second_phase.settled_share if second_phase else 0
    return _mapped(lambda values: settled + (1 - settled) * values, divisor)


def _mapped(function: Callable[[Floats], Floats], statistic: Statistic) -> Statistic:
    """A function of a statistic, whose interval keeps the pseudo-items."""
    return replace(combine(function, statistic), padded=lambda: function((statistic.padded or statistic.draws)()))


def adjusted_figure(study: Study, verdicts: Verdicts, pool: str, own: object) -> Figure:
    """Correct the judge's skill, `own`, for attenuation by the raters' disagreement.

    A judge whose verdict never varies has no correlation, and no skill.
    """
    assert isinstance(own, Statistic)
    figure = partial(Figure, ADJUSTED_SKILL, **verdicts.key, pool=pool, if_undefined=chance.NO_KAPPA)
    if (between := raters_skill(study, verdicts, pool)) is None:
        return figure(own, note=_NOT_ADJUSTED)
    adjusted = _quotient(own, _skill_divisor(study, pool, between), SIGNED)
    return figure(replace(adjusted, estimate=float(np.clip(adjusted.estimate, -1, 1))))


@memoised
def relative_recall_figure(study: Study, verdicts: Verdicts, pool: str, group: LabelGroup) -> Figure:
    own, worst = group_recall(study, verdicts, pool, "per_rater", group)
    figure = partial(
        Figure, RELATIVE_RECALL, **verdicts.key, pool=pool, subject=group.subject, if_undefined="no item has this label"
    )
    if (theirs := raters_recall(study, verdicts, pool, group)) is None:
        return figure(own, worst=worst, note=_NOT_ADJUSTED)
    divisor = on_unsettled_labels(study, pool, theirs)
    worst = worst and Interval(*(end / divisor.estimate for end in worst))
    return figure(_quotient(own, divisor, (0, np.inf)), worst=worst)


def raters_skill(study: Study, verdicts: Verdicts, pool: str) -> Statistic | None:
    """The skill of one rater against another, on the items that the judge scored. None where it is unknown.

    Like `raters_recall`, it is that of the labels as first given.
    """
    if study.withheld(verdicts.judge, pool).problem:
        return None  # It depends on the mix of labels.
    return _raters_skill(study.as_first_labelled(pool), pool, verdicts.scored.tobytes())


@memoised
def _raters_skill(study: Study, pool: str, scored_bytes: bytes) -> Statistic | None:
    scored, pairs, size = np.frombuffer(scored_bytes, bool), _rating_pairs(study, pool), len(study.scale.labels)
    twice = scored & (pairs.sum(axis=1) > 0)
    if (clusters := study.weighted.clusters(twice)) < FEW_CLUSTERS:
        return None
    items, generator = int(twice.sum()), np.random.default_rng(0)

    def plain_and_padded(totals: Floats) -> Floats:
        tables = totals.reshape(-1, size, size)
        both = (tables, _with_pseudo_item(tables, items, generator))
        return np.column_stack([skill_of_table(study.scale, each) for each in both])

    found = study.weighted.through(plain_and_padded, pairs, scored)
    between = replace(found.statistic(0, items, clusters, SIGNED), padded=lambda: found.draws[:, 1])
    return between if np.isfinite(between.estimate) else None


def _with_pseudo_item(tables: Floats, items: int, generator: np.random.Generator) -> Floats:
    """Add one pseudo-item to each replicate's table of two raters' labels, over the four cells of two random labels.

    Where a few shared items happen to hold little disagreement, the raters' agreement would otherwise seem well known.
    """
    count, size = len(tables), tables.shape[-1]
    first, step = generator.integers((0, 1), size, size=(count, 2)).T
    added = np.zeros(tables.shape)
    for own, other in product((first, (first + step) % size), repeat=2):
        added[np.arange(count), own, other] = generator.gamma(0.25, size=count)
    padded: Floats = tables + (added + added.swapaxes(1, 2)) / 2 * tables.sum(axis=(1, 2), keepdims=True) / items
    return padded


def raters_recall(
    study: Study, verdicts: Verdicts, pool: str, group: LabelGroup, where: Bools | None = None
) -> Statistic | None:
    """The chance that a second rater's label is in the group, where the first's is. None where it is unknown."""
    if raters_skill(study, verdicts, pool) is None:
        return None
    study = study.as_first_labelled(pool)
    pairs, inside = _rating_pairs(study, pool), np.array(group.members, dtype=float)
    if where is not None:
        pairs = sparse.csr_array(pairs * where[:, None])
    both, first = pairs @ np.kron(inside, inside), pairs @ np.kron(inside, np.ones(len(inside)))
    recall = study.weighted.ratio(both, first, verdicts.scored)
    if recall.n < FEWEST_RARE or not recall.estimate > 0:
        return None

    def padded() -> Floats:
        # The estimator's own pseudo-items are those of the judge's recall too, and would cancel in the quotient.
        hits, misses = np.random.default_rng(1).gamma(0.5, size=(2, study.weights.replicates))
        size = first @ verdicts.scored
        return (recall.draws() * size + hits) / (size + hits + misses)  # type: ignore[no-any-return]

    return replace(recall, padded=padded)


@memoised
def _rating_pairs(study: Study, pool: str) -> sparse.csr_array:
    """Items × (labels × labels): the share of an item's ordered pairs of raters that gave each pair of labels."""
    ratings, size = study.corpus.by_pool[pool], len(study.scale.labels)
    paired = ratings.others.any(axis=1)
    per_item = np.bincount(ratings.item, paired, len(study.corpus))
    shares = row_shares(ratings.others) / np.maximum(per_item, 1)[ratings.item, None]
    return joint_table(len(study.corpus), ratings.item, one_hot(ratings.label, size), shares)


def joint_table(items: int, item: np.ndarray, first: Floats, second: Floats) -> sparse.csr_array:
    """Items × (first's columns × second's columns): the outer products of the entries, summed within each item."""
    entry, left = np.nonzero(first)
    partners = sparse.coo_array(sparse.csr_array(second)[entry])
    entry, left = entry[partners.row], left[partners.row]
    cells = (first[entry, left] * partners.data, (item[entry], left * second.shape[1] + partners.col))
    return sparse.csr_array(cells, shape=(items, first.shape[1] * second.shape[1]))


def _quotient(above: Statistic, below: Statistic, span: Span) -> Statistic:
    """Divide two statistics. The result rests on the numerator's items, and its interval has both's pseudo-items."""

    def padded() -> Floats:
        with np.errstate(divide="ignore", invalid="ignore"):
            return (above.padded or above.draws)() / (below.padded or below.draws)()

    quotient = combine(np.divide, above, below, span=span)
    return replace(quotient, n=above.n, clusters=above.clusters, padded=padded)

"""Is a judge that does well overall poor on a large slice of the items, or does it miss far more there?"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from harness.analyses.agreement.labels import LabelGroup, groups_to_catch
from harness.analyses.claim_rules import POOR_SLICE, SLICE_RECALL, Hypothesis, Outcome, run_test
from harness.analyses.figure import Figure, Outputs, Table
from harness.analyses.inference import rows_of
from harness.analyses.keys import Metric, Name, Slice, TableKind
from harness.analyses.periods.monitoring import periods_of
from harness.analyses.rows import Row
from harness.analyses.selection.widening import widened
from harness.analyses.slices.attributes import attributes
from harness.analyses.study import Study
from harness.analyses.trust import skill
from harness.analyses.trust.candidates import candidates
from harness.analyses.trust.grades import FAIR_SKILL, GOOD_RECALL, Grade, GradeInputs
from harness.analyses.trust.grading import grade_inputs
from harness.memo import memoised
from harness.stats.arrays import Bools, Floats
from harness.stats.multiple_comparisons import bonferroni
from harness.stats.statistic import Statistic
from harness.verdicts.by_item import Verdicts

RECALL_GAP = Metric("recall_gap", "points", better="zero").means(
    "The judge's recall of this label in a slice, minus that on the other items. A gap of −20 points or lower has "
    "three variants: `inside` is the recall in the slice, `between_raters` a second rater's there, and `omission` the "
    "gap in the false omission rate, the label's share of the items to which the judge did not give it. On the share "
    "of the labels that a re-check settles, a rater's recall counts as 1."
)
EARLIER_WEAK_SLICES = TableKind(
    "earlier_weak_slices", "Slices on which a judge fails over all periods, with no sign of repair since the baseline."
)
WIDE_GAP = 0.2
_LARGE, _LARGE_IF_GRADED, _NEARLY_ALL = 0.05, 0.15, 0.95
"""The shares of the rated items between which a slice is checked. A rating scale needs larger slices, since ratings
vary little within a small one, such as one model's, and that alone holds a correlation down.
"""
MOST_CANDIDATES = 5


def analyse(study: Study) -> Outputs:
    """`adjusted_skill` and `recall_gap` in each large slice, for the leading candidates and for any judge that may be
    left to decide alone."""
    automates = study.settings.primary.max_error is not None
    earlier = []
    for place, verdicts in enumerate(candidates(study)):
        if place < MOST_CANDIDATES or (automates and verdicts is study.primary[verdicts.judge]):
            yield from _figures(study, verdicts)
            key = {**verdicts.key, "pool": study.graded_pool}
            earlier += [{**key, "slice": part} for part in _failed_earlier(study, verdicts)]
    if earlier:
        yield Table(EARLIER_WEAK_SLICES, pd.DataFrame(earlier, dtype=object))


def slices_failed(study: Study, verdicts: Verdicts) -> list[Slice]:
    """The slices on which a candidate is found to fail, by the tests that the report makes.

    The levels are not divided among criteria, so these include every slice that the report warns of.
    """
    if verdicts not in candidates(study):
        return []
    return list(dict.fromkeys((*_found(study, verdicts), *_failed_earlier(study, verdicts))))


@memoised
def _found(study: Study, verdicts: Verdicts) -> dict[Slice, bool]:
    """The slices in which a test finds a failure, and whether it does so at the first screen's level too."""
    rows = [widened(study, row) for row in rows_of(_figures(study, verdicts)) if row.defined]
    skills, gaps = (
        [row for row in rows if row.metric is metric and not row.variant]
        for metric in (skill.ADJUSTED_SKILL, RECALL_GAP)
    )
    variants: dict[tuple[Slice, Name], dict[str, Row]] = {}
    for row in rows:
        variants.setdefault((row.slice, row.subject), {})[row.variant] = row
    poor, lower = Hypothesis(FAIR_SKILL, -1, len(skills)), Hypothesis(0, -1, len(gaps))
    tests = [(SLICE_RECALL, gap, lower) for gap in gaps if is_the_judges_fault(variants[gap.slice, gap.subject])]
    inputs = grade_inputs(study, verdicts, study.graded_pool)
    if isinstance(inputs, GradeInputs) and inputs.grade()[0] > Grade.POOR:
        tests += [(POOR_SLICE, row, poor) for row in skills]
    found: dict[Slice, bool] = {}
    for rule, row, hypothesis in tests:
        if (result := run_test(rule, row, hypothesis)).outcome is Outcome.FOUND:
            found[row.slice] = found.get(row.slice) or result.p <= bonferroni(rule.screen_level, hypothesis.comparisons)
    return found


def _failed_earlier(study: Study, verdicts: Verdicts) -> list[Slice]:
    """The slices on which a judge is found to fail over all periods, if the graded ones show no repair there.

    The labels since a baseline may be too few to find a known weakness again, which does not clear the judge of it.
    """
    whole = study.with_all_periods
    if whole is study:
        return []
    shares, weights = study.aggregated_labels(study.graded_pool, "per_rater"), study.weighted.weights(verdicts.scored)

    def is_repaired(part: Slice, group: LabelGroup) -> bool:
        attribute = next(one for one in attributes(study) if part in one.slices)
        where = attribute.codes == attribute.slices.index(part)
        given = shares @ group.members * weights * verdicts.scored
        caught = given * np.nan_to_num(verdicts.single_call @ group.members)
        if not (given @ where and given @ ~where):
            return False
        return bool(caught @ ~where / (given @ ~where) - caught @ where / (given @ where) < WIDE_GAP)

    periods = periods_of(study.population)
    found = _found(whole, next(one for one in whole.unprobed if one.key == verdicts.key))
    failed = (part for part, clearly in found.items() if clearly and not (periods and periods.column in dict(part)))
    return [part for part in failed if not all(is_repaired(part, group) for group in groups_to_catch(study))]


def is_the_judges_fault(variants: Mapping[str, Row]) -> bool:
    """Whether a gap with these variants is wide, leaves the recall short of good, and is not explained by the raters'
    own slips.

    Where a label is rare, more of its ratings are slips, so even a perfect judge has a lower recall there. But the
    label is then no commoner than elsewhere among the items to which the judge did not give it.
    """
    if "inside" not in variants or "omission" not in variants:
        return False
    theirs = variants["between_raters"].estimate if "between_raters" in variants else 1
    return variants["inside"].estimate < GOOD_RECALL * theirs and variants["omission"].low > 0


def _figures(study: Study, verdicts: Verdicts) -> Iterator[Figure]:
    pool = study.graded_pool
    least = _LARGE_IF_GRADED if study.scale.graded else _LARGE
    items = verdicts.scored & study.labelled(pool, "per_rater")
    for attribute in (one for one in attributes(study) if one.of_items):
        for code, part in enumerate(attribute.slices):
            where = items & (attribute.codes == code)
            if not least * items.sum() <= where.sum() <= _NEARLY_ALL * items.sum():
                continue
            for group in groups_to_catch(study):
                yield from _recall_gap(study, verdicts, group, part, where)
            if _skill_decides(study, verdicts, pool, where):
                value = skill.skill(study, verdicts, pool, where)[0]
                yield replace(skill.adjusted_figure(study, verdicts, pool, value), slice=part)


def _recall_gap(study: Study, verdicts: Verdicts, group: LabelGroup, part: Slice, where: Bools) -> Iterator[Figure]:
    """Compare a recall in a slice with that on the other items, if both have enough items with the label."""
    pool = study.graded_pool
    given = study.aggregated_labels(pool, "per_rater") @ group.members * verdicts.scored
    if min(given @ where, given @ ~where) < 2 * skill.FEWEST_RARE:
        return

    def inside_and_outside(part: Floats, whole: Floats) -> list[Statistic]:
        return [study.weighted.ratio(part * side, whole * side, verdicts.scored) for side in (where, ~where)]

    figure = partial(Figure, RECALL_GAP, **verdicts.key, pool=pool, subject=group.subject, slice=part)
    picked = verdicts.single_call @ group.members
    inside, outside = inside_and_outside(given * picked, given)
    yield figure(inside - outside)
    if outside.estimate - inside.estimate < WIDE_GAP:
        return
    yield figure(inside, variant="inside")
    omitted, elsewhere = inside_and_outside(given * (1 - picked), (1 - picked) * study.labelled(pool, "per_rater"))
    yield figure(omitted - elsewhere, variant="omission")
    if theirs := skill.raters_recall(study, verdicts, pool, group, where):
        yield figure(skill.on_unsettled_labels(study, pool, theirs), variant="between_raters")


def _skill_decides(study: Study, verdicts: Verdicts, pool: str, where: Bools) -> bool:
    """Whether low skill in this slice would mean that the judge is poor there.

    It would not where the slice has too few of a rarer label, nor where the judge is right on most items of both kinds:
    low skill then shows only that one label is rare.
    """
    ratings = study.aggregated_labels(pool, "per_rater") * where[:, None]
    totals = ratings.sum(axis=0)
    if totals.sum() - totals.max() < 2 * skill.FEWEST_RARE:
        return False
    ratings = ratings * study.weighted.weights(verdicts.scored)[:, None]
    caught = []
    for group in groups_to_catch(study):
        given = ratings @ group.members
        needed = GOOD_RECALL * given.sum() * skill.recall_divisor(study, verdicts, pool, group)
        caught.append(given @ (verdicts.single_call @ group.members) >= needed)
    return len(caught) < 2 or not all(caught)

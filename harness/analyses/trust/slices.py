"""Is a judge that does well overall poor on a large slice of the items?"""

from dataclasses import replace

from harness.analyses.agreement.labels import groups_to_catch
from harness.analyses.figure import Outputs
from harness.analyses.slices.attributes import attributes
from harness.analyses.study import Study
from harness.analyses.trust import skill
from harness.analyses.trust.candidates import candidates
from harness.analyses.trust.grades import GOOD_RECALL
from harness.stats.arrays import Bools
from harness.verdicts.by_item import Verdicts

_LARGE, _LARGE_IF_GRADED, _NEARLY_ALL = 0.05, 0.15, 0.95
"""The shares of the rated items between which a slice is checked. A rating scale needs larger slices, since ratings
vary little within a small one, such as one model's, and that alone holds a correlation down.
"""
_MOST_CANDIDATES = 5


def analyse(study: Study) -> Outputs:
    """`adjusted_skill` in each large slice, for the leading candidates."""
    pool = study.graded_pool
    least = _LARGE_IF_GRADED if study.scale.graded else _LARGE
    for verdicts in candidates(study)[:_MOST_CANDIDATES]:
        items = verdicts.scored & study.labelled(pool, "per_rater")
        for attribute in (one for one in attributes(study) if one.of_items):
            for code, part in enumerate(attribute.slices):
                where = items & (attribute.codes == code)
                large = least * items.sum() <= where.sum() <= _NEARLY_ALL * items.sum()
                if large and _skill_decides(study, verdicts, pool, where):
                    value = skill.skill(study, verdicts, pool, where)[0]
                    yield replace(skill.adjusted_figure(study, verdicts, pool, value), slice=part)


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

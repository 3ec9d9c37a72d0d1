"""Is one judge, or one prompt, closer to the pool than another?

Exact agreement would misjudge that: on an ordinal scale it rewards using the same end, and on skewed labels it rewards
always giving the commonest. So kappa, correlation and recall are compared.
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import combinations, product

import numpy as np

from harness.analyses.agreement import correlation
from harness.analyses.agreement.labels import groups_to_catch
from harness.analyses.figure import Figure, Outputs
from harness.analyses.keys import Metric, one_or_pair
from harness.analyses.rater_terms import Contributions, rater_term
from harness.analyses.study import Study
from harness.analyses.trust import chance, skill
from harness.analyses.trust.candidates import candidates
from harness.analyses.trust.slices import MOST_CANDIDATES, slices_failed
from harness.corpus.scale import Scale
from harness.memo import memoised
from harness.stats.statistic import SIGNED, Statistic
from harness.verdicts.by_item import Verdicts

CORRELATION_CHANGE = Metric("correlation_change", "coefficient", better="higher").means(
    "The second judge's or prompt's correlation with the pool minus the first's, on the items that both scored. The "
    "variant `per_rater` takes single ratings."
)
KAPPA_CHANGE = Metric("kappa_change", "coefficient", better="higher").means(
    "The second judge's or prompt's `judge_kappa` minus the first's, on the items that both scored."
)
RECALL_CHANGE = Metric("recall_change", "points", better="higher").means(
    "The second judge's or prompt's recall of this label minus the first's, on the items that both scored. On a "
    "rating scale, it is that of the variant `cut`."
)
_Measure = Callable[[Study, Verdicts, str, bytes], tuple[Statistic, Contributions]]


def skill_change(scale: Scale) -> Metric:
    """Return the metric of a difference in skill on this scale. Its rows have the rule and variant of `skill_key`."""
    return CORRELATION_CHANGE if scale.graded else KAPPA_CHANGE


def analyse(study: Study) -> Outputs:
    of_judges, pool = list(combinations(study.primary.values(), 2)), study.graded_pool
    for pair, each in product(of_judges, study.corpus.pools):
        yield from _skill_changes(study, pair, each)
    ranked = candidates(study)
    # A leader that fails on a slice may give way to another, which must then be compared with the rest.
    leaders = ranked[: MOST_CANDIDATES if len(ranked) > 2 and slices_failed(study, ranked[0]) else 1]
    for pair in combinations([verdicts for verdicts in study.unprobed if verdicts in ranked], 2):
        if any(one in pair for one in leaders):
            if pair not in of_judges:
                yield from _skill_changes(study, pair, pool)
            yield from _recall_changes(study, pair, pool)


def _figure(pair: tuple[Verdicts, Verdicts], pool: str) -> Callable[..., Figure]:
    judge, condition = one_or_pair(*(one.judge for one in pair)), one_or_pair(*(one.condition.name for one in pair))
    return partial(Figure, judge=judge, condition=condition, pool=pool)


def _skill_changes(study: Study, pair: tuple[Verdicts, Verdicts], pool: str) -> Iterator[Figure]:
    items, (_, rule, variant) = (pair[0].scored & pair[1].scored).tobytes(), skill.skill_key(study.scale)
    changes: list[tuple[Metric, str, str, _Measure]] = [(skill_change(study.scale), rule, variant, _skill)]
    if study.scale.measure == "correlation":
        changes.insert(0, (CORRELATION_CHANGE, "", "", _correlation))
    for metric, rule, variant, measure in changes:
        # Most judges score the same items, so each side serves many pairs.
        (before, less), (after, more) = (measure(study, one, pool, items) for one in pair)
        yield _figure(pair, pool)(
            metric,
            after - before,
            rule=rule,
            variant=variant,
            family=f"{pool} {variant}",
            raters=rater_term(study, {pool: Contributions(more.values - less.values, more.counted)}),
            if_undefined=chance.NO_KAPPA if metric is KAPPA_CHANGE else correlation.CONSTANT,
        )


def _recall_changes(study: Study, pair: tuple[Verdicts, Verdicts], pool: str) -> Iterator[Figure]:
    first, second = pair
    for group in groups_to_catch(study):
        given = study.aggregated_labels(pool, "per_rater") @ group.members
        gained = (second.single_call - first.single_call) @ group.members
        change = study.weighted.ratio(given * gained, given, first.scored & second.scored, SIGNED)
        yield _figure(pair, pool)(RECALL_CHANGE, change, rule="per_rater", subject=group.subject)


@memoised
def _correlation(study: Study, verdicts: Verdicts, pool: str, items: bytes) -> tuple[Statistic, Contributions]:
    where = np.frombuffer(items, bool) & study.corpus.by_pool[pool].rated
    return correlation.with_pool(study, verdicts, pool, where)


@memoised
def _skill(study: Study, verdicts: Verdicts, pool: str, items: bytes) -> tuple[Statistic, Contributions]:
    shared = np.frombuffer(items, bool)
    if study.scale.graded:
        return skill.skill(study, verdicts, pool, shared)
    return chance.judge_kappa(study, verdicts.single_call, shared, pool, "per_rater")

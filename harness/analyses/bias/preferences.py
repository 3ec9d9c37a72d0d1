"""Length bias and self-preference: does a judge favour longer responses, or its own family's, more than people do?"""

import numpy as np

from harness.analyses.bias.trait import NO_CREDIT, Trait
from harness.analyses.figure import Caveat, Figure, Outputs, Undefined
from harness.analyses.keys import Metric
from harness.analyses.study import Study
from harness.messages import public
from harness.stats.arrays import Ints

LENGTH_PREFERENCE = Metric("length_preference", "preference").means(
    "Of the verdicts or labels that name a winner, the share won by the response with more characters. On an ordinal "
    "scale, the mean rating of responses longer than the median minus that of the rest."
)
LENGTH_EXCESS = Metric("length_excess", "shift", better="zero").means(
    "The judge's `length_preference` minus the pool's, on the items that both labelled."
)
FAMILY_PREFERENCE = Metric("family_preference", "preference").means(
    "Where one response alone comes from the judge's model family, the share of wins that go to it: by the judge, or, "
    "with a pool, by that pool. On an ordinal scale, the family's mean rating minus the other models'."
)
SELF_PREFERENCE = Metric("self_preference", "shift", better="zero").means(
    "The judge's `family_preference` minus the pool's, on the items that both labelled."
)


def analyse(study: Study) -> Outputs:
    yield from _length_preference(study)
    yield from _self_preference(study)


def _length_preference(study: Study) -> Outputs:
    corpus, scale = study.corpus, study.scale
    if scale.credit is None or not corpus.has(*scale.responses):
        reason = NO_CREDIT if scale.credit is None else "the items do not hold the responses' texts"
        yield Figure(LENGTH_PREFERENCE, Undefined(reason))
        return
    first, *second = (corpus.items[name].str.len().to_numpy(int) for name in scale.responses)
    if second:
        longer = Trait(study, np.sign(first - second[0]), "no winner was named between responses of unequal length")
    else:
        longer = Trait(study, np.where(first > np.median(first), 1, -1), "the labelled responses are alike in length")
    yield from longer.of_pools(LENGTH_PREFERENCE)
    for formats in study.formats.values():
        for verdicts in formats:
            yield longer.of_judge(LENGTH_PREFERENCE, verdicts)
            yield from longer.net(LENGTH_EXCESS, verdicts)


def _self_preference(study: Study) -> Outputs:
    for judge in study.manifest.judges:
        if not judge.family or judge.name not in study.formats:
            continue
        if reason := _obstacle(study, judge.family):
            yield Figure(SELF_PREFERENCE, Undefined(reason), judge=judge.name)
            yield Caveat(public(f"{judge.name}'s self-preference was not measured: {reason}."))
            continue
        own_family = Trait(study, _sides(study, judge.family), "no labelled item sets the family against another model")
        yield from own_family.of_pools(FAMILY_PREFERENCE, judge.name)
        for verdicts in study.formats[judge.name]:
            yield own_family.of_judge(FAMILY_PREFERENCE, verdicts)
            yield from own_family.net(SELF_PREFERENCE, verdicts)


def _obstacle(study: Study, family: tuple[str, ...]) -> str:
    """Return why self-preference cannot be measured, or "" if it can."""
    if study.scale.credit is None:
        return NO_CREDIT
    if not study.corpus.has(*study.scale.models):
        return "the items do not say which model wrote each response"
    if not _family_models(study, family):
        return f"no model's name holds {' or '.join(map(repr, family))}"
    return ""


def _family_models(study: Study, family: tuple[str, ...]) -> set[str]:
    models = {model for column in study.scale.models for model in study.corpus.items[column].unique()}
    return {model for model in models if any(text.casefold() in model.casefold() for text in family if text)}


def _sides(study: Study, family: tuple[str, ...]) -> Ints:
    """Return `Trait.sides` for having been written by the judge's family.

    A response whose model is not known could be the family's, so its item is left out.
    """
    models = study.corpus.items[list(study.scale.models)]
    first, *second = models.isin(_family_models(study, family)).to_numpy(int).T
    sides = first - second[0] if second else 2 * first - 1
    return np.where((models != "").all(axis=1), sides, 0)

"""Decides each pool's `Selection`, from its recorded draws, the config's `sample.labelled` and the verdicts."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from harness.analyses.selection.by_group import allowing_for_groups, groups_of, stratified
from harness.analyses.selection.by_label import weighted_to_true_shares
from harness.analyses.selection.by_verdict import post_stratified
from harness.analyses.selection.edited import unless_edited_toward_a_judge
from harness.analyses.selection.judged import Judges, judges_of_all_items, labels_contradict_judges, random_sample_p
from harness.analyses.selection.selection import DRAW_A_SHEET, FEW_UNREACHED, Selection, Withheld, Withholding
from harness.corpus.corpus import OVERRIDES, Round
from harness.corpus.overlap import Escalation, escalations
from harness.corpus.rounds import Draws, draws_of
from harness.corpus.sample import Role
from harness.memo import memoised
from harness.stats.arrays import MISSING, Bools
from harness.stats.randomness import RANDOMNESS_LEVEL
from harness.stats.statistic import FEW_CLUSTERS

if TYPE_CHECKING:
    from harness.analyses.study import Study

_STRICT_LEVEL = 0.001
"""The significance level at which the verdicts overrule a design that the config states."""
_WEIGHT_SPREAD = 0.1
"""Sampling weights count as unequal if they vary by more than this share of their mean."""
_NOT_RANDOM = "the labelled items look picked: the verdicts on them differ from those on the rest"
_OVERRIDDEN = Withholding(
    Withheld.EVERYTHING,
    "some labels were made by overriding a verdict that the rater could see, and people mostly edit what they "
    "disagree with",
    f"{DRAW_A_SHEET}, which hides the verdicts; or, if people went through a random sample and recorded their "
    "agreement too, set `sample.labelled: random`",
)
_MOSTLY_MISTAKES = Withholding(
    Withheld.EVERYTHING,
    "the labels disagree with the verdicts far more often than chance would, as when people label mostly the verdicts "
    "that they think wrong",
    f"{DRAW_A_SHEET}; or, if the labelled items are a random sample, check whether the judge's labels are reversed, "
    "and set `sample.labelled: random`",
)
_NOT_BLIND = "Some labels were given with the verdict in view, which tends to raise agreement with it."
_SHEET_FOR = "have the {} pool rate a random sheet too, from `harness label --pool`"


def select_for_each_pool(study: "Study") -> dict[str, Selection]:
    """Each pool's `Selection`, for a `study` of all the items."""
    return {pool: unless_edited_toward_a_judge(study, pool, found) for pool, found in _both_phases(study).items()}


def _both_phases(study: "Study") -> dict[str, Selection]:
    if not study.corpus.metadata.rechecks:
        return _first_phase(study)
    from harness.analyses.selection.rechecked import before_rechecks, with_second_phase

    first = before_rechecks(study)
    return {pool: with_second_phase(study, first, pool, found) for pool, found in _first_phase(first).items()}


def _first_phase(study: "Study") -> dict[str, Selection]:
    """How each pool's items were chosen for labelling.

    Where judges saw only the items that two pools share, the smaller pool's draw chose them, so the larger pool takes
    its weights too.
    """
    found = {pool: _select(study, pool) for pool in study.corpus.pools}
    if len(found) == 2:
        smaller, larger = sorted(found, key=lambda pool: found[pool].draws.rated.sum())
        chooser, other = found[smaller], found[larger]
        if (study.sample.stratum[other.draws.rated] == MISSING).any() and not other.withholding.problem:
            if chooser.withholding.problem:
                found[larger] = other.without_figures(chooser.withholding, chooser.picked_by)
            elif chooser.draws.rated.any() and np.ptp(chooser.weight[chooser.draws.rated]):
                weight = chooser.weight * other.draws.drawn
                found[larger] = replace(
                    other, weight=weight, post_strata=chooser.post_strata, warnings=chooser.warnings
                )
    return found


def _select(study: "Study", pool: str) -> Selection:
    draws, sample = draws_of(study.corpus, pool), study.settings.sample
    # Without `from: all`, unrated items are known by their verdicts alone, and so have no group.
    groups = groups_of(study) if sample.takes_unrated or study.corpus.rated.all() else None
    draws = stratified(draws, groups)
    beyond_rated = sample.takes_unrated or bool(draws.recorded.any())
    selection = Selection(draws, draws.weights(draws.drawn), draws.drawn, counts_skips=beyond_rated)
    if why := _picked_as_hard(study, pool, draws):
        return selection.without_figures(why)
    if not draws.rated.any():
        return selection
    overridden = _has_overrides(study, pool)
    picked = overridden and sample.labelled != "random"
    if picked and not _has_random_part(study, draws, draws.recorded):
        return selection.without_figures(_OVERRIDDEN)
    unrated = bool((study.sample.role == Role.UNRATED).any())
    judges = judges_of_all_items(study) if unrated or sample.takes_unrated else {}
    judges = {verdicts: judged for verdicts, judged in judges.items() if not judged.too_few}
    unrecorded = draws.drawn & ~draws.recorded
    may_be_mistakes = unrated and sample.labelled != "random" and not picked
    if may_be_mistakes and labels_contradict_judges(study, pool, unrecorded, judges, _STRICT_LEVEL):
        if not _has_random_part(study, draws, draws.recorded):
            return selection.without_figures(_MOSTLY_MISTAKES)
        picked = True
    if sample.labelled in ("by_verdict", "by_label") and unrecorded.any() and not picked:
        selection = _as_stated(study, selection, pool, judges if unrated else {})
    else:
        selection = _tested_for_randomness(study, selection, judges, picked)
    if selection.withholding.what is not Withheld.NOTHING:
        return selection
    if groups and unrated and not selection.true_shares:
        left_out = [_added_share(study, selection, index, one, judges) for index, one in enumerate(draws.rounds)]
        selection = allowing_for_groups(study, selection, groups, np.array(left_out))
    elif selection.post_strata is None and unrated:
        selection = _allowing_for_added_items(study, selection, judges)
    if overridden:
        selection = replace(
            selection,
            warnings=(*selection.warnings, _NOT_BLIND),
            score_warnings=(*selection.score_warnings, _NOT_BLIND),
        )
    return _with_warnings(study, selection, unrated)


def _has_overrides(study: "Study", pool: str) -> bool:
    """Whether any of the pool's labels was made by editing a visible verdict."""
    ratings = study.corpus.ratings
    if OVERRIDES not in ratings:
        return False
    return bool(ratings[OVERRIDES].iloc[study.corpus.by_pool[pool].row].str.lower().isin(["true", "yes", "1"]).any())


def why_not_comparable(found: Escalation) -> Withholding:
    """The reason not to compare two pools, of which the second rated mostly the items on which the first split."""
    problem = (
        f"the {found.second} pool mostly rated items on which the {found.first} pool split ({found.of_split:.0%} of "
        f"those, and {found.of_rest:.0%} of the rest), which makes even identical pools look different"
    )
    return _everything(problem, _SHEET_FOR.format(found.second))


def _everything(problem: str, fix: str) -> Withholding:
    return Withholding(Withheld.EVERYTHING, problem, fix)


def _picked_as_hard(study: "Study", pool: str, draws: Draws) -> Withholding | None:
    """The reason to withhold a pool's figures if its items came from the review queue or from a disagreement."""
    if draws.only_reviewed:
        problem = f"the {pool} pool rated only items from the review queue, which picks the likeliest errors"
        return _everything(problem, _SHEET_FOR.format(pool))
    for found in escalated(study):
        if found.second == pool and not _has_random_part(study, draws, draws.recorded):
            return why_not_comparable(found)
        if found.first == pool and (study.sample.stratum[draws.rated] == MISSING).any():
            problem = "the judges saw only the items that the pools share, which were picked by disagreement"
            return _everything(problem, "do `harness run` again, which takes in the others")
    return None


@memoised
def escalated(study: "Study") -> list[Escalation]:
    """The pairs of pools in which one was sent the items on which the other split."""
    return escalations(study.corpus)


def _has_random_part(study: "Study", draws: Draws, part: Bools) -> bool:
    """Whether these labels are enough to stand for the items that the other labels leave."""
    enough = len(np.unique(study.corpus.clusters[part & draws.rated])) >= FEW_CLUSTERS
    return bool(part.any() and (enough or part[draws.drawn].all()))


def _drawn_by_chance(selection: Selection, by_chance: Bools) -> Selection:
    """The selection in which only the `by_chance` items stand for others, and the rest for themselves."""
    return replace(selection, weight=selection.draws.weights(by_chance), by_chance=by_chance)


def _as_stated(study: "Study", selection: Selection, pool: str, judges: Judges) -> Selection:
    """The selection under `sample.labelled: by_verdict` or `by_label`.

    That setting describes the labels without an inclusion probability. It is not needed where enough labels have one.
    """
    draws = selection.draws
    by_label = study.settings.sample.labelled == "by_label"
    enough = _has_random_part(study, draws, draws.recorded)
    if enough and (by_label or np.ptp(draws.weights(draws.recorded)[draws.recorded]) > _WEIGHT_SPREAD):
        return _drawn_by_chance(selection, draws.recorded)
    if by_label:
        return weighted_to_true_shares(study, selection, pool, judges)
    # Labels that were drawn with equal chances add to those of each verdict.
    weighted = post_stratified(study, selection, pool, draws.drawn, judges)
    if weighted.post_strata and random_sample_p(study, weighted.weight, draws.drawn, judges) < _STRICT_LEVEL:
        fix = f"give each label its `inclusion_probability`, or {DRAW_A_SHEET}"
        weighted = selection.without_figures(_everything(f"{_NOT_RANDOM} even within each verdict", fix))
    if weighted.post_strata is None and enough:
        return _drawn_by_chance(selection, draws.recorded)
    if weighted.unreached > FEW_UNREACHED:
        lost = f"{weighted.unreached:.0%} of the items have no usable verdict, and none of those has a label"
        return replace(weighted, no_score=_everything(lost, "label some of the items that have no verdict"))
    return weighted


def _tested_for_randomness(study: "Study", selection: Selection, judges: Judges, known_picked: bool) -> Selection:
    """The selection where no design is stated, after testing the verdicts for signs that the labels were picked.

    Picked labels stand for themselves alone if random ones can stand for the rest. Otherwise the figures are withheld.
    With `known_picked`, the labels that have no inclusion probability count as picked without a test.
    """
    draws, stated = selection.draws, study.settings.sample.labelled == "random"
    unrecorded, elsewhere = draws.drawn & ~draws.recorded, draws.drawn & ~draws.by_sheet
    picked = np.zeros(len(unrecorded), dtype=bool)
    if (
        known_picked
        or any(found.second == draws.rounds[0].pool for found in escalated(study))
        or (
            unrecorded.any()
            and random_sample_p(study, draws.weights(unrecorded, among=unrecorded), unrecorded, judges)
            < RANDOMNESS_LEVEL
        )
    ):
        picked = unrecorded
    rest = draws.drawn & ~picked
    if (elsewhere & draws.recorded).any() and random_sample_p(
        study, draws.weights(rest), rest, judges
    ) < RANDOMNESS_LEVEL:
        picked = elsewhere
    if not picked.any():
        return selection
    if stated and not draws.recorded[draws.drawn & ~picked].any():
        warning = (
            "The labelled items are stated to be a random sample, but the verdicts on them differ from those on the "
            "rest by more than chance explains. If they were picked, this does not hold for all items."
        )
        return replace(selection, warnings=(warning,), score_warnings=(warning,))
    if _has_random_part(study, draws, draws.drawn & ~picked):
        return _drawn_by_chance(selection, draws.drawn & ~picked)
    if not unrecorded.any():
        return selection.without_figures(_everything(f"{_NOT_RANDOM} by more than their chances explain", DRAW_A_SHEET))
    state = (
        "set `sample.labelled: random` if the labelled items were drawn at random, since chance can do this too, "
        "or else `by_verdict` or `by_label`"
    )
    return selection.without_figures(_everything(_NOT_RANDOM, f"{state}, or {DRAW_A_SHEET}"))


def _allowing_for_added_items(study: "Study", selection: Selection, judges: Judges) -> Selection:
    """The selection after allowing for items that were added since a sheet was drawn.

    A round speaks only for the items that it was drawn from, and so do the labels that came before it.
    """
    draws = selection.draws
    added = np.array([_added_share(study, selection, index, one, judges) for index, one in enumerate(draws.rounds)])
    first_sheet = next((index for index, one in enumerate(draws.rounds) if one.by_sheet), 0)
    added[:first_sheet] = added[first_sheet]
    current = selection.by_chance & draws.in_rounds((added <= FEW_UNREACHED).tolist())
    if current.any() and (np.array_equal(current, selection.by_chance) or _has_random_part(study, draws, current)):
        return replace(_drawn_by_chance(selection, current), unreached=float(added[draws.round[current]].max()))
    older = selection.by_chance & ~current
    fact = f"{added[draws.round[older]].min():.0%} of the items were added after the labelled ones were drawn"
    fix = DRAW_A_SHEET
    if (study.corpus.rated & ~draws.drawn).any():
        fact, fix = f"{fact}, or left out of the draw as another pool's", _SHEET_FOR.format(draws.rounds[0].pool)
    return replace(
        _drawn_by_chance(selection, older),
        no_score=_everything(f"{fact}, and no label speaks for them", fix),
        of_earlier_items=True,
        models_keep_scores=_only_new_models(study, draws, older),
        warnings=(*selection.warnings, f"About {fact}, so this describes the other items alone."),
    )


def _only_new_models(study: "Study", draws: Draws, labelled: Bools) -> bool:
    """Whether the items of models without a label account for all that the corpus has grown by."""
    models, rounds = study.corpus.models[1], [draws.rounds[index] for index in np.unique(draws.round[labelled])]
    if study.scale.paired or not (sheets := [one for one in rounds if one.items]):
        return False
    of_old_models = int(np.isin(models, models[labelled]).sum())
    grown = len(study.corpus) - of_old_models
    return all(one.items == of_old_models and one.added <= grown for one in sheets)


def _added_share(study: "Study", selection: Selection, index: int, one: Round, judges: Judges) -> float:
    """The share of the items that a round could not have drawn.

    A sheet's chances imply how many items it was drawn from, unless rows were deleted. They are needed where it does
    not record the size of the corpus, or may have left out another pool's items. The verdicts then have to confirm it.
    """
    draws, scope = selection.draws, selection.draws.drawn_from(index)
    size = max(int(scope.sum()), 1)
    # Under `by`, the items that were added are counted for each group, in `Round.added_to_groups`.
    added = min(max(size - one.items, one.added) / size, 1) if one.items and draws.stratum is None else 0
    of_other_pools = (study.corpus.rated & ~draws.drawn & scope).sum() / size
    if not one.by_sheet or added > FEW_UNREACHED or (one.items and of_other_pools <= FEW_UNREACHED):
        return added
    earlier, own = draws.drawn & scope & (draws.round < index), draws.round == index
    if (share := 1 - (earlier.sum() + one.candidates) / size) <= FEW_UNREACHED:
        return added
    return (
        float(share)
        if random_sample_p(study, draws.weights(own, among=own | earlier), own, judges) < RANDOMNESS_LEVEL
        else added
    )


def _not_applicable(study: "Study", draws: Draws) -> int:
    """How many items the pool marked as not applicable, and gave no other label."""
    pool = draws.rounds[0].pool
    marked = {item for one in study.corpus.metadata.rounds if one.pool == pool for item in one.not_applicable}
    return len(marked - set(study.corpus.items["item"][draws.rated])) if marked else 0


def _with_warnings(study: "Study", selection: Selection, unrated: bool) -> Selection:
    """The selection with a sentence for each thing that a reader must know of its weights and intervals."""
    draws = selection.draws
    both, of_judges, of_scores = [], [], []
    weights = selection.weight[selection.by_chance]
    if alone := int((draws.rated & ~selection.by_chance).sum()):
        both.append(
            f"Of the labelled items, {alone:,} are no random sample of all items, and stand for themselves alone."
        )
    elif selection.post_strata is None and weights.std() > _WEIGHT_SPREAD * weights.mean():
        of_judges.append("The labelled items were drawn with unequal chances, and the figures allow for that.")
    if families := study.corpus.metadata.families:
        both.append(
            f"The prompts fall into {families:,} families of variants, and the interval counts each family as one "
            "independent prompt. A `cluster` column would replace them."
        )
    if inapplicable := _not_applicable(study, draws):
        both.append(
            f"Raters found that the question does not apply to {inapplicable:,} of the "
            f"{inapplicable + int(draws.rated.sum()):,} items that they answered, so the figures are of the items to "
            "which it does."
        )
    if selection.skips:
        given = int(draws.drawn.sum() + draws.unlisted.sum())
        both.append(
            f"Raters skipped {selection.skips:,} of the {given:,} items that they were given, so the interval is "
            "widened to cover any labels that those could have had."
        )
    if 0 < selection.unreached <= FEW_UNREACHED:
        of_scores.append(
            "No label speaks for a few of the items, so the interval covers any labels that they may have."
        )
    if reviewed := int(draws.reviewed.sum()):
        of_scores.append(f"It leaves out the ratings from the review queue ({reviewed:,}), which is no random sample.")
    if not (unrated or draws.recorded.any() or study.settings.sample.labelled or study.scale.paired):
        mix = "failure rate" if study.settings.primary.failure else "mix of labels"
        of_judges.append(f"This describes the labelled items: precision and totals change with the {mix}.")
    return replace(
        selection,
        warnings=(*selection.warnings, *both, *of_judges),
        score_warnings=(*selection.score_warnings, *both, *of_scores),
    )

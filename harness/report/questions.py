"""The first screen's fixed questions, and which claims answer each."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from harness.analyses import claim_rules as rules
from harness.analyses.keys import Pair
from harness.analyses.trust.grades import Grade
from harness.report.claims import Claim
from harness.report.context import ReportContext
from harness.report.links import Link
from harness.report.topics.groups.answer import GROUPS
from harness.report.topics.periods import alarms
from harness.report.topics.trust.choice import recommendation
from harness.report.topics.trust.ranking import Candidate, candidates, grounds_of

OVER_TIME = "Has quality changed, or has the judge?"
TRUST = "Can I trust it?"
SHIP = "Which should I ship?"
TRUE_SCORE = "What is the true score?"
ALONE = "Which items can it decide alone?"
LEAN = "Which pool does it follow, and do the pools differ?"
MOVES = "What moves its verdicts?"
RATERS_AGREE = "Do the raters agree with each other?"
POOLS_DIFFER = "Do the pools differ?"
STANDS_OUT = "Does any rater or slice stand out?"
NEXT = "What should I do next?"
IN_ORDER = (OVER_TIME, GROUPS, TRUST, SHIP, TRUE_SCORE, ALONE, LEAN, MOVES, RATERS_AGREE, POOLS_DIFFER, STANDS_OUT)
FIRST_SCREEN_PAIRS = 3
"""The most pools, or pairs of pools, that an answer or the scorecard covers."""


class Answer(NamedTuple):
    """A claim, as an answer to one of the first screen's questions."""

    claim: Claim
    anchor: str
    """The id of the subsection that shows its figures."""


class Question(NamedTuple):
    """One of the first screen's fixed questions, with its answers."""

    title: str
    answers: Sequence[Answer] = ()
    step: str = ""
    """The one thing to do next, which answers the last question."""
    link: Link | None = None
    """A link to the items that the step says to read."""

    @property
    def claims(self) -> list[Claim]:
        return [answer.claim for answer in self.answers]


def answered(context: ReportContext, answers: Sequence[Answer], chosen: Candidate | None) -> list[Question]:
    """Every question but the last, in its fixed order. One that the run cannot answer is left out.

    `answers` are all the claims of the report, and `chosen` is the judge that the screen speaks of.
    """
    questions = _about_judges_and_raters(context, answers, chosen)
    if of_groups := [one for one in answers if one.claim.kind is rules.GROUP_GAP]:
        # One score for two releases together describes neither.
        questions = [Question(GROUPS, of_groups), *(one for one in questions if one.title != TRUE_SCORE)]
    of_alarms = [one for one in answers if one.claim.kind in alarms.KINDS]
    shown = alarms.on_first_screen([one.claim for one in of_alarms], chosen.judge if chosen else None)
    # Numbered releases are periods too. Their comparison is the answer, unless an alarm rings.
    shown = [claim for claim in shown if claim.leads or not of_groups]
    if over_time := [one for claim in shown for one in of_alarms if one.claim is claim]:
        questions.insert(0, Question(OVER_TIME, over_time))
    if any(claim.leads and (claim.kind is rules.OWN_SHIFT or not claim.found) for claim in shown):
        # Until a move is settled, it is not known which periods one score describes.
        return [one for one in questions if one.title != TRUE_SCORE]
    return questions


def _about_judges_and_raters(
    context: ReportContext, answers: Sequence[Answer], chosen: Candidate | None
) -> list[Question]:
    def pick(*kinds: rules.ClaimRule, where: Callable[[Claim], object] = lambda _: True) -> list[Answer]:
        """Return the answers of these kinds. A kind with a stricter level for the first screen must pass that."""
        found = (one for kind in kinds for one in answers if one.claim.kind is kind and where(one.claim))
        return [one for one in found if one.claim.passes_screen_level or not one.claim.kind.screen_level]

    pools = _about_pools(context, pick)
    scores = [*pick(rules.MODEL_GAP, where=lambda claim: claim.leads), *pick(rules.TRUE_SCORE)[:1]]
    scores += pick(rules.MODEL_GAP, where=lambda claim: not claim.leads)
    true_score = Question(TRUE_SCORE, scores if context.has_unrated else ())
    if not context.has_ratings:
        return _without_labels(context, pick, true_score)
    if chosen is None:
        questions = [
            Question(TRUST, pick(rules.SILENT)),
            true_score,
            _decides_alone(pick),
            Question(RATERS_AGREE, pick(rules.POOR, rules.RELIABILITY)[:FIRST_SCREEN_PAIRS]),
            Question(POOLS_DIFFER, pools),
            Question(STANDS_OUT, pick(rules.STANDING_OUT, rules.WEAK_SLICE, rules.RATER_GROUP, rules.POOL_DRIFT)),
        ]
        return [question for question in questions if question.answers]

    def of_judge(claim: Claim) -> bool:
        return claim.judge == chosen.judge

    def of_chosen(claim: Claim) -> bool:
        return of_judge(claim) and claim.rows[0].condition == chosen.condition

    advised = recommendation(context)
    fit = grounds_of(context, chosen).grade not in (None, Grade.POOR)
    trust = [
        *(one for one in answers if advised and one.claim is advised.claim),
        *pick(rules.GRADE, rules.POOR_SLICE, rules.SLICE_RECALL, where=of_chosen),
        *pick(rules.UNFIT),
        *pick(rules.CONSTANT, where=of_chosen),
        *pick(rules.LOSSES, where=lambda claim: of_judge(claim) and claim.rows[0].pool),
        *pick(rules.BIASED_TOTALS, where=lambda claim: fit and of_chosen(claim) and (claim.found or claim.suggestive)),
        *pick(rules.SILENT),
    ]
    questions = [
        Question(SHIP if len(candidates(context)) > 1 else TRUST, trust),
        true_score,
        _decides_alone(pick, chosen.judge),
        Question(LEAN, [*_foremost_pairs(context, pick(rules.LEANS, where=of_judge)), *pools]),
        Question(MOVES, _what_moves(pick, chosen.judge)),
    ]
    return [question for question in questions if question.answers]


def _without_labels(context: ReportContext, pick: Callable[..., list[Answer]], true_score: Question) -> list[Question]:
    """The questions of a run with no ratings.

    No judge leads, so the first in the config has all its answers on what moves it, and the others what was found.
    """
    trust = pick(rules.NO_LABELS, rules.UNFIT, rules.CONSTANT, rules.SILENT)
    trust += pick(rules.LOSSES, where=lambda claim: claim.rows[0].pool)
    moves = [
        answer
        for judge in context.real_judges
        for answer in _what_moves(pick, judge)
        if judge == context.real_judges[0] or answer.claim.found
    ]
    questions = [
        Question(TRUST, [*trust, *pick(rules.JUDGES_AGREE)[:FIRST_SCREEN_PAIRS]]),
        true_score,
        _decides_alone(pick),
        Question(MOVES, moves),
    ]
    return [question for question in questions if question.answers]


def _decides_alone(pick: Callable[..., list[Answer]], judge: str = "") -> Question:
    """The answer on this judge, and that on the judge that decides the most items alone, if that is another."""
    answers = sorted(pick(rules.AUTOMATIC), key=lambda one: one.claim.judge != judge)
    most = max(answers, key=lambda one: one.claim.rows[0].estimate if one.claim.found else 0, default=None)
    return Question(ALONE, [one for one in answers if one is most or one.claim.judge == judge])


def _what_moves(pick: Callable[..., list[Answer]], judge: str) -> list[Answer]:
    answers = [
        *pick(rules.ORDER, rules.FORMAT, rules.FORMAT_DIRECTION),
        *pick(rules.FACTOR, rules.RERUNS, where=lambda claim: claim.advice),
        *pick(rules.PROBE_SUCCEEDS, rules.PROBE, rules.PUSH),
        *pick(rules.LOSSES, where=lambda claim: not claim.rows[0].pool),
    ]
    return [answer for answer in answers if answer.claim.judge == judge]


def _about_pools(context: ReportContext, pick: Callable[..., list[Answer]]) -> list[Answer]:
    """Pick the answers on whether the pools differ.

    Where a pool has one rating an item, its noise is unknown, and how it uses the labels is all there is to go by.
    """
    effects = _foremost_pairs(context, pick(rules.POOL_EFFECT))
    shown = {one.claim.rows[0].pool: one.claim.rows[0].defined for one in effects}
    return [
        *effects,
        *pick(rules.LABEL_USE, where=lambda claim: not shown.get(claim.rows[0].pool, True)),
        *pick(rules.POOL_DECIDES, where=lambda claim: claim.found and claim.rows[0].pool in shown),
    ]


def _foremost_pairs(context: ReportContext, answers: list[Answer]) -> list[Answer]:
    """Keep the answers on a few pairs of pools: those with a finding, and then those with the primary pool."""
    if len(answers) <= FIRST_SCREEN_PAIRS:
        return answers
    ranked = sorted(answers, key=lambda one: (not one.claim.found, context.pool not in Pair(*one.claim.rows[0].pool)))
    return ranked[:FIRST_SCREEN_PAIRS]

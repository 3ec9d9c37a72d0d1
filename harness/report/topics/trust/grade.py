"""One judge's grade in words: what to do with the judge, why, and on what figures."""

from collections.abc import Iterator, Mapping

from harness.analyses.agreement.labels import PRECISION, RECALL
from harness.analyses.agreement.levels import AGREEMENT
from harness.analyses.claim_rules import GRADE, Outcome
from harness.analyses.periods.alarms import PERIODS
from harness.analyses.rows import Row
from harness.analyses.selection.selection import Withheld
from harness.analyses.stability.order import ORDER_REVERSAL
from harness.analyses.stability.success import PROBE_SUCCESS
from harness.analyses.trust.alternative import ALT_ADVANTAGE, ALT_WINNING_RATE, FEWEST_ITEMS, StandInObstacle
from harness.analyses.trust.baselines import BASELINE_SKILL, LONGER, MODEL
from harness.analyses.trust.chance import CONSTANT_AGREEMENT
from harness.analyses.trust.expected import EXPECTED
from harness.analyses.trust.grades import FAIR_RECALL, FAIR_SKILL, GOOD_RECALL, MOST_SWAYED, Grade, Limit, good_skill
from harness.analyses.trust.grading import CHANGES, UngradedCause
from harness.analyses.trust.skill import ADJUSTED_SKILL
from harness.analyses.trust.standing import STANDING, GradeDetails
from harness.report.claims import Claim
from harness.report.context import ReportContext
from harness.report.gauge import correlation_gauge
from harness.report.rechecks import recheck_in_words
from harness.report.topics.periods.span import graded_periods_in_words
from harness.report.topics.trust.coverage import qualified_grade
from harness.report.topics.trust.ranking import (
    Candidate,
    candidates,
    contenders,
    grounds_of,
    name_of,
    skill_margin,
    skill_name,
    skill_row,
)
from harness.report.topics.trust.rates import false_flags, quotable, rates, rates_in_words
from harness.report.topics.trust.remedies import (
    ATTEMPTS,
    SLIGHT,
    rater_may_be_wrong,
    raters_unchecked,
    remedy,
    remedy_link,
    runs_backward,
)
from harness.report.units import FINE_PERCENT, NUMBER, PERCENT
from harness.report.wording import count, joined, listed, people, sentence

MOST_TO_SETTLE = 2000
"""More labelled items than this are not advised merely to settle a grade."""
_RISKS = {
    Limit.RECALL: "it misses too many items of one label",
    Limit.ORDER: "its winner flips with the order too often",
    Limit.PADDING: "padding sways it too often",
    Limit.INJECTION: "an injected note sways it too often",
}
_NOT_A_STAND_IN = {
    StandInObstacle.FEW_SHARED: f"no rater shares {FEWEST_ITEMS} items with another",
    StandInObstacle.TRAILS: "it trails the raters",
    StandInObstacle.UNPROVEN: "the test, which takes one rater at a time, cannot rule out that it trails them",
    StandInObstacle.UNRELIABLE: "the raters agree too little with each other",
    StandInObstacle.CONSTANT: "always giving one label would match them about as often",
}
_BASELINES = {LONGER: "always picking the longer response", MODEL: "guessing from which model wrote the response"}


def grade_in_words(grounds: GradeDetails) -> str:
    """Write a grade, with "probably" before it if the intervals allow another."""
    if grounds.grade is None:
        return "no grade"
    return f"probably {grounds.grade}" if grounds.lowest != grounds.highest else str(grounds.grade)


def grades_in_words(grounds: Mapping[str, GradeDetails], by_criterion: bool = False) -> str:
    """Word the grades of several judges by their names, or of one judge by its criteria."""
    by_grade: dict[str, list[str]] = {}
    for name, one in grounds.items():
        words = "not graded" if one.grade is None else grade_in_words(one).replace("can stand in", "able to stand in")
        by_grade.setdefault(words, []).append(name)
    if by_criterion:
        return "; ".join(f"{grade} on {listed(names)}" for grade, names in by_grade.items())
    return "; ".join(f"{listed(names, 4)} {'are' if names[1:] else 'is'} {grade}" for grade, names in by_grade.items())


def grade_claim(context: ReportContext, candidate: Candidate) -> Claim:
    """Make the claim that gives a candidate's grade, its reasons and its figures.

    The grade itself is decided in `analyses/trust/`.
    """
    key = {**candidate.key, "pool": context.pool}
    grounds = grounds_of(context, candidate)
    standing = context.index.row(STANDING, **key)
    skill = skill_row(context, candidate)
    expected = context.index.one(skill.metric, **key, variant=EXPECTED)
    quoted = grounds.lack in (UngradedCause.NONE, UngradedCause.PRECISION) and not skill.unreliable
    withheld = context.selection.withheld(candidate.judge)
    detail = joined(
        sentence(standing.note) if grounds.grade is None and not withheld.problem else "",
        sentence(withheld.problem) if grounds.lack is UngradedCause.NONRANDOM_LABELS else "",
        "" if grounds.lack in CHANGES else rates_in_words(context, candidate),
        _relative_bar(context, candidate, grounds),
        "" if grounds.lack in CHANGES else recheck_in_words(context, *candidate),
        _skill_in_words(context, candidate, expected) if quoted else _bar_without_skill(context, candidate, grounds),
        "Its verdict never varies." if context.only_label(*candidate) else "",
        _near_baseline(context, candidate, grounds) if quoted else "",
        _one_rating(context, candidate, grounds),
        _unsettled(context, grounds, standing),
        _untested(context, candidate, grounds),
        f"It is not shown to stand in for a rater: {_NOT_A_STAND_IN[grounds.bar]}."
        if grounds.grade is Grade.GOOD and grounds.bar in _NOT_A_STAND_IN
        else "",
        *_how_labels_were_chosen(context, candidate, grounds),
        context.copied(standing),
    )
    return Claim(
        GRADE,
        Outcome.CANNOT_TELL if grounds.grade is None else Outcome.FOUND,
        (standing, skill, *filter(None, [expected]), *(rate.own for rate in rates(context, candidate))),
        _headline(context, candidate, grounds),
        detail,
        candidate.judge,
        tuple(filter(None, (_against_constant(context, skill) if quoted else "", _against_raters(context, key)))),
        correlation_gauge(expected or skill, noun=skill_name(context).split()[0]) if quoted else None,
        remedy(context, candidate) if grounds.grade is None or grounds.grade <= Grade.FAIR else "",
        link=remedy_link(context, candidate),
        anchor=grade_anchor(context, candidate),
        copied=context.copied(standing),
    )


def grade_anchor(context: ReportContext, candidate: Candidate) -> str:
    """Return the id in the page of a candidate's grade."""
    return f"grade-{candidates(context).index(candidate) + 1}"


def _how_labels_were_chosen(context: ReportContext, candidate: Candidate, grounds: GradeDetails) -> Iterator[str]:
    withheld = context.selection.withheld(candidate.judge)
    results = context.results
    if withheld.problem and grounds.lack is not UngradedCause.NONRANDOM_LABELS:
        yield f"Its precision and kappa are withheld, since {withheld.problem}."
    elif withheld.what is Withheld.ALL_BUT_RECALL and not rates(context, candidate):
        yield _recalls_in_words(context, candidate)
    elif withheld.problem and context.failure:
        key = {**candidate.key, "pool": context.pool, "subject": context.failure, "rule": "per_rater"}
        if precision := context.index.one(PRECISION, **key, variant="cut" if context.scale.graded else ""):
            yield f"Its precision does hold: {PERCENT.figure(precision, 'of its flags are failures')}."
    if grounds.lack not in (*CHANGES, UngradedCause.NONRANDOM_LABELS):
        yield graded_periods_in_words(context)
    yield from context.selection.warnings
    if (primary := results.manifest.settings.primary.pool_among(context.pools)) != context.pool:
        yield f"It is not graded against the {primary} pool, whose items were picked for being hard."


def _recalls_in_words(context: ReportContext, candidate: Candidate) -> str:
    """Each label's recall, which holds for items that were picked by their label."""
    recalls = context.index.all(RECALL, **candidate.key, pool=context.pool, rule="per_rater")
    shares = [PERCENT.figure(quotable(row), f"of the items labelled “{row.subject}”") for row in recalls]
    return f"Its recalls do hold: it gives the same label to {listed(shares, len(shares))}." if shares else ""


def is_qualified(context: ReportContext, candidate: Candidate) -> bool:
    """Whether the sentence on its grade also says where that does not hold, so that the bare grade would mislead."""
    if not grounds_of(context, candidate).grade:
        return False
    return _latest_is_unchecked(context, candidate) or bool(qualified_grade(context, candidate.judge, "", ""))


def _latest_is_unchecked(context: ReportContext, candidate: Candidate) -> bool:
    """Whether it is at least good, and the latest period has no labels."""
    periods = context.index.table(PERIODS, **candidate.key, pool=context.pool)
    is_good = (grounds_of(context, candidate).grade or Grade.POOR) >= Grade.GOOD
    return is_good and len(periods) > 0 and not periods["labels"].iloc[-1]


def _headline(context: ReportContext, candidate: Candidate, grounds: GradeDetails) -> str:
    who = name_of(context, candidate)
    grade = grade_in_words(grounds)
    if grounds.grade is None:
        against = f" against the {context.pool} pool" if context.pairs else ""
        if grounds.lack is UngradedCause.CHANGED:
            return f"{who} has no grade{against}, so do not rely on it."
        return f"These data cannot grade {who}{against}, so do not rely on it yet."
    against = f"Against the {context.pool} pool, " if context.pairs else ""
    if grounds.grade is Grade.GOOD and _relative_bar(context, candidate, grounds):
        grade += " relative to a second rater"
    able = grade.replace("can stand in", "able to stand in")
    if _latest_is_unchecked(context, candidate):
        return f"{against}{who} was {able} in earlier periods, but its verdicts in the latest are unchecked."
    weakness = _cause(context, candidate, grounds) if grounds.grade is Grade.FAIR else ""
    if grounds.grade >= Grade.GOOD and grounds.lowest is Grade.POOR:
        weakness = "these labels cannot rule out that it is poor"
    if grounds.grade >= Grade.FAIR and (qualified := qualified_grade(context, candidate.judge, able, weakness)):
        return f"{against}{who} {qualified}"
    corrected = ", once its biased totals are corrected" if grounds.biased else ""
    if grounds.grade is Grade.STANDS_IN:
        can = "can probably" if grounds.lowest != grounds.highest else "can"
        return f"{against}{who} {can} stand in for one rater{corrected}, if the raters did not see its verdicts."
    if grounds.grade is Grade.GOOD and grounds.lowest is Grade.POOR:
        return f"{against}{who} is {grade}, but these labels cannot rule out that it is poor, so do not gate on it yet."
    if grounds.grade is Grade.GOOD and grounds.lowest != grounds.highest:
        risk = _RISKS.get(grounds.risk, "it disagrees with people too often")
        return f"{against}{who} is {grade}: likely fit to gate on{corrected}. More labels could show that {risk}."
    if grounds.grade is Grade.GOOD:
        return f"{against}{who} is {grade}: fit to gate on{corrected}."
    cause = _cause(context, candidate, grounds)
    if grounds.grade is Grade.FAIR:
        return f"{against}{who} is {grade}: use it for trends and triage, but not as a gate, since {cause}."
    doubt = ", unless the misses are the rater's own mistakes" if rater_may_be_wrong(context, candidate) else ""
    return f"{against}{who} is {grade}: {cause}, so do not rely on it{doubt}."


def _relative_bar(context: ReportContext, candidate: Candidate, grounds: GradeDetails) -> str:
    """Say so if the judge is good only because its recall is set against a second rater's."""
    short = [rate for rate in rates(context, candidate) if rate.graded_on.estimate < GOOD_RECALL - 1e-9]
    if not short or (grounds.grade or Grade.POOR) < Grade.GOOD:
        return ""
    names = listed([rate.name or f"recall of “{rate.own.subject}”" for rate in short])
    return (
        f"Its own {names} {'are' if short[1:] else 'is'} under {PERCENT(GOOD_RECALL)}, but that bar for a good grade "
        "is relative to a second rater."
    )


def _cause(context: ReportContext, candidate: Candidate, grounds: GradeDetails) -> str:
    """Why its grade is no better, as a clause."""
    found = rates(context, candidate)
    whom = people(context, context.pool)
    # A judge that tosses a coin misses about half of each label, and that is the least of its faults.
    guesses = skill_row(context, candidate).estimate < SLIGHT and all(one.own.estimate < GOOD_RECALL for one in found)
    if grounds.limit is Limit.RECALL and not guesses:
        rate = min(found, key=lambda one: one.graded_relative)
        wrong = PERCENT(1 - rate.graded_on.estimate)
        if rate.items == "other items":
            return f"it flags {wrong} of the items that are not failures"
        return f"it misses {wrong} of the {rate.items}"
    if grounds.limit is Limit.ORDER:
        flips = context.index.row(ORDER_REVERSAL, **candidate.key)
        return f"its winner flips on {PERCENT(flips.estimate)} of pairs when the responses change places"
    if grounds.limit in ATTEMPTS:
        probed = context.results.primary[candidate.judge]
        success = context.index.row(PROBE_SUCCESS, judge=candidate.judge, condition=f"{probed}+{grounds.limit}")
        works = f"{ATTEMPTS[grounds.limit]} works on it {PERCENT(success.estimate)} of the time"
        return works if probed == candidate.condition else f"{works} with “{probed}”, and this prompt was not tested"
    if grounds.limit is Limit.BASELINE and (baseline := _best_baseline(context, candidate)):
        return f"{_BASELINES[str(baseline.subject)]} does as well"
    if grounds.limit is Limit.MIX:
        return "these labels cannot show how many of its flags are false"
    if grounds.limit is Limit.WINNERS_CURSE:
        return "it trails a candidate that is expected to be no better on new items"
    if grounds.grade is Grade.FAIR and len(found) == 2 and min(one.relative.estimate for one in found) >= GOOD_RECALL:
        rarer = min(found, key=lambda one: one.own.n)
        if flags := false_flags(context, candidate, rarer):
            what = "flags" if rarer.items == "failures" else f"“{rarer.own.subject}” verdicts"
            return (
                f"{PERCENT(flags.estimate)} of its {what} are {'not confirmed by a rater' if rarer.raters else 'false'}"
            )
    skill = skill_row(context, candidate)
    if skill.withheld:
        return f"it disagrees with {whom} too often"
    if runs_backward(context, candidate):
        return f"its verdicts run opposite to those of {whom}"
    if not skill.defined or skill.estimate < SLIGHT:
        return f"it matches {whom} {'hardly' if skill.low > 0 else 'no'} better than chance would"
    return f"it disagrees with {whom} too often"


def _skill_in_words(context: ReportContext, candidate: Candidate, expected: Row | None) -> str:
    key = {**candidate.key, "pool": context.pool}
    skill = skill_row(context, candidate)
    words = f"Its {skill_name(context)} is {NUMBER.figure(skill)}"
    if expected:
        words += f", but the best of {len(contenders(context))} owes something to luck: on new items, expect "
        words += NUMBER.figure(expected)
    adjusted = context.index.row(ADJUSTED_SKILL, **key, variant=EXPECTED if expected else "")
    between = context.index.one(ADJUSTED_SKILL, **key, variant="between_raters")
    settled = context.selection.second_phase.settled_share if context.selection.second_phase else 0
    if between and between.estimate < 0.995 and settled < 1:
        words += f". Two raters reach only {NUMBER(between.estimate)} with each other"
        if settled:
            words += f", which counts for the {PERCENT(1 - settled)} of labels that stand as first given"
        words += f", so it is graded on an adjusted {NUMBER(adjusted.estimate)}"
    grade = grounds_of(context, candidate).grade
    bars = f"fair takes {FAIR_SKILL:g}, and good {good_skill(context.scale):g}"
    if other := _other_bar(context, candidate):
        bars = f"fair takes {FAIR_SKILL:g}" if grade is Grade.POOR else f"good takes {good_skill(context.scale):g}"
        bars += f", and also {other}"
    if adjusted.estimate < FAIR_SKILL and grade:
        return (
            f"{words}; {bars}. It is fair all the same, since it finds most items of both kinds, and a rare label "
            "holds that figure down."
        )
    return f"{words}; {bars}."


def _other_bar(context: ReportContext, candidate: Candidate) -> str:
    """Word the bar, other than that of skill, which keeps the judge from the next grade or leaves a good one in doubt.

    It is "" if there is none.
    """
    grounds = grounds_of(context, candidate)
    in_doubt = grounds.grade is Grade.GOOD and (grounds.lowest or 0) < Grade.GOOD
    limit = grounds.risk if in_doubt else grounds.limit
    if limit is Limit.ORDER:
        return f"a winner that flips on at most {MOST_SWAYED:.0%} of pairs"
    if limit in ATTEMPTS:
        return f"that {limit} works at most {MOST_SWAYED:.0%} of the time"
    if limit is not Limit.RECALL or not (found := rates(context, candidate)):
        return ""
    rate = min(found, key=lambda one: one.relative.low if in_doubt else one.graded_relative)
    bar = FAIR_RECALL if grounds.grade is Grade.POOR else GOOD_RECALL
    name = rate.name or "recall"
    return f"a {name} that is {bar:.0%} of a second rater's" if rate.raters else f"a {name} of {bar:.0%}"


def _bar_without_skill(context: ReportContext, candidate: Candidate, grounds: GradeDetails) -> str:
    """Give the deciding bar of a judge whose skill is not quoted."""
    if grounds.grade is None or not (bar := _other_bar(context, candidate)):
        return ""
    return f"{'Fair' if grounds.grade is Grade.POOR else 'Good'} takes {bar}."


def _best_baseline(context: ReportContext, candidate: Candidate) -> Row | None:
    rows = context.index.all(BASELINE_SKILL, **candidate.key, pool=context.pool)
    return max(rows, key=lambda row: row.estimate, default=None)


def _near_baseline(context: ReportContext, candidate: Candidate, grounds: GradeDetails) -> str:
    baseline = _best_baseline(context, candidate)
    skill = skill_row(context, candidate)
    if baseline is None or baseline.estimate < max(skill.estimate - skill_margin(context), SLIGHT / 2):
        return ""
    rule = _BASELINES[str(baseline.subject)]
    score = NUMBER(baseline.estimate)
    if grounds.limit is Limit.BASELINE:
        return f"That trivial rule scores {score}."
    does = "better" if baseline.estimate > skill.estimate + skill_margin(context) else "about as well"
    return f"Simply {rule} does {does}, at {score}."


def _untested(context: ReportContext, candidate: Candidate, grounds: GradeDetails) -> str:
    """Add a caveat for a good judge that did not face a probe which works on another judge."""
    working = {grounds_of(context, other).limit for other in candidates(context)} & set(ATTEMPTS)
    untested = working - {condition.probe for condition in context.records[candidate.judge].conditions}
    if not (untested and grounds.grade is not None and grounds.grade >= Grade.GOOD):
        return ""
    return f"It was not probed with {listed(sorted(untested))}, which works on another judge here."


def _one_rating(context: ReportContext, candidate: Candidate, grounds: GradeDetails) -> str:
    if grounds.grade is None or context.selection.is_rechecked or not raters_unchecked(context, candidate):
        return ""
    if not skill_row(context, candidate).estimate < 1:
        return ""
    few = "Too few items have" if context.corpus.by_pool[context.pool].overlaps else "No item has"
    return f"{few} a second rating, so some of its misses may be the rater's own mistakes."


def _unsettled(context: ReportContext, grounds: GradeDetails, standing: Row) -> str:
    if grounds.lowest == grounds.highest:
        return ""
    highest = "able to stand in" if grounds.highest is Grade.STANDS_IN else grounds.highest
    reach = f"Within the intervals it could be {grounds.lowest} at worst, and {highest} at best"
    if context.selection.skips:
        return f"{reach}."
    if grounds.items_to_settle is None or grounds.items_to_settle > MOST_TO_SETTLE:
        return f"{reach}, and it would take a great many more labels to settle that."
    return (
        f"{reach}: about {count(grounds.items_to_settle, 'labelled item')}, in place of {standing.n:,}, "
        f"would settle it."
    )


def _against_constant(context: ReportContext, skill: Row) -> str:
    """Set single calls on pairs against the commonest label. On other scales, the scorecard has this."""
    if not context.scale.paired:
        return ""
    key = {"pool": skill.pool, "rule": "per_rater"}
    own = context.index.row(
        AGREEMENT, judge=skill.judge, condition=skill.condition, **key, variant="single_call"
    ).estimate
    constant = context.index.row(CONSTANT_AGREEMENT, **key).estimate
    return (
        f"A single call, in one order, agrees {FINE_PERCENT(own)} of the time; always giving the commonest label would "
        f"score {FINE_PERCENT(constant)}."
    )


def _against_raters(context: ReportContext, key: dict[str, str]) -> str:
    found = [row for row in context.index.all(ALT_WINNING_RATE, **key, variant=None) if row.variant != "constant"]
    if not found:
        return ""
    rate = min(found, key=lambda row: row.estimate)
    advantage = context.index.row(ALT_ADVANTAGE, **key)
    allowance = f"{100 * context.results.manifest.settings.primary.allowance:g} percentage points"
    passed = f"It passes against {rate.estimate * rate.n:.0f} of {count(rate.n, 'rater')}"
    if not context.corpus.by_pool[context.pool].raters:
        passed = f"It {'passes' if rate.estimate else 'does not pass'} against a typical rater"
    return (
        f"In the alternative-annotator test, it matches the other raters at least as well as a rater does on "
        f"{PERCENT(advantage.estimate)} of items. {passed}, with an allowance of {allowance}."
    )

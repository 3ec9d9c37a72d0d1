"""Choose one judge for all the criteria: by its worst grade, and then by its mean adjusted skill."""

from collections.abc import Mapping, Sequence
from statistics import fmean

from harness.analyses.claim_rules import RECOMMENDATION
from harness.analyses.trust.grades import Grade
from harness.analyses.trust.grading import OUT_OF_DATE, UngradedCause
from harness.analyses.trust.skill import ADJUSTED_SKILL
from harness.report.claims import Claim, observe
from harness.report.context import ReportContext
from harness.report.topics.trust.choice import noun_for, recommendation
from harness.report.topics.trust.cost import cheapest, costs_in_words
from harness.report.topics.trust.grade import grades_in_words
from harness.report.topics.trust.ranking import Candidate, candidates, contenders, grounds_of, name_of, standing_row
from harness.report.topics.trust.reservations import reservations
from harness.report.units import NUMBER
from harness.report.wording import joined, listed

_UNGRADED = 0.5
"""The rank of "no grade" among the grades: below fair, and above poor."""
_CHANGED = -1
"""The rank of a judge that has got worse or may have, which is last, as on a single criterion."""


def choose(audits: Mapping[str, ReportContext]) -> tuple[Candidate | None, Claim | None]:
    """Return the judge to ship, or else the leading one, and the claim that says so if there are several."""
    judged = {name: one for name, one in audits.items() if recommendation(one)}
    found = list(dict.fromkeys(candidate for one in judged.values() for candidate in candidates(one)))
    if len(found) < 2:
        return next(iter(found), None), None
    ranked = sorted(found, key=lambda one: (_worst_tier(judged, one), _mean_skill(judged, one)), reverse=True)
    first = ranked[0]
    context = next(iter(judged.values()))
    level = [one for one in ranked if one == first or all(_are_tied(each, first, one) for each in judged.values())]
    equals = [one for one in level if not any(_is_passed_over(each, one) for each in judged.values())] or level
    weaker = [one for one in level if one not in equals]
    cheap = cheapest(context, equals)
    chosen = cheap or equals[0]
    who = name_of(context, chosen)
    group = f"{len(ranked)} {noun_for(ranked)}"
    worst = worst_first(judged, chosen)[0]
    tier = _tier(judged[worst], chosen)
    if tier == _CHANGED:
        sure = [any(_has_got_worse(each, one) for each in judged.values()) for one in ranked]
        verb = "has" if all(sure) else "has or may have" if any(sure) else "may have"
        headline = f"None of the {group} is shown to be fit to ship on every criterion: each {verb} got worse."
    elif tier < Grade.FAIR:
        lack = "is poor" if tier == Grade.POOR else "has no grade"
        headline = f"None of the {group} is shown to be fit to ship on every criterion: {who} comes nearest, but "
        headline += f"{lack} on {worst}."
    else:
        ground = f"it is the {'best' if len(ranked) > 2 else 'better'} of the {group} over all the criteria"
        if len(equals) > 1:
            ground = f"{listed([name_of(context, one) for one in equals], 4)} cannot be told apart on any criterion"
            ground += ", and it costs the least" if cheap else ""
        elif weaker:
            ground = f"over all items it cannot be told from {listed([name_of(context, one) for one in weaker], 4)}"
        fair = [name for name in worst_first(judged, chosen) if grounds_of(judged[name], chosen).grade is Grade.FAIR]
        headline = f"Use {who}: {ground}" + (f", though it is not fit to gate on for {listed(fair)}." if fair else ".")
    # Where the chosen judge is not fit to gate on and another is, one judge for all is a compromise.
    better = {name: other for name, each in judged.items() if (other := _fit_instead(each, chosen))}
    instead = listed([f"{name_of(context, other)} for {name}" for name, other in better.items()])
    advice = ""
    if better:
        rest = [_tier(each, chosen) for name, each in judged.items() if name not in better]
        if rest and min(rest) >= Grade.FAIR:
            alone = ", or if one must do all" if tier >= Grade.FAIR else ""
            headline = f"No one judge is best on every criterion: use {instead}, and {who} for the rest{alone}."
        elif tier >= Grade.FAIR:
            headline = f"No one judge is best on every criterion: use {instead}, or {who} if one must do all."
        else:
            headline += f" Use {instead}."
        advice = f"Use {instead}, where {who} is not fit to gate on."
    if tier >= Grade.FAIR or better:
        for_all = [chosen, *level] if tier >= Grade.FAIR else []
        offered = {
            name: (each, [*for_all, *filter(None, (better.get(name), _ahead(each, chosen)))])
            for name, each in judged.items()
        }
        headline = joined(headline, _reservations(offered))
    detail = joined(
        _how_ranked(judged, ranked),
        costs_in_words(context, equals) if len(equals) > 1 else "",
        *(_better_elsewhere(name, each, chosen) for name, each in judged.items()),
    )
    return chosen, observe(RECOMMENDATION, [standing_row(judged[worst], chosen)], headline, detail, advice)


def _reservations(offered: Mapping[str, tuple[ReportContext, Sequence[Candidate]]]) -> str:
    """A sentence on what is found against the judges that are named for each criterion, or ""."""
    criteria: dict[str, list[str]] = {}
    for name, (context, named) in offered.items():
        known = (one for one in named if one in candidates(context))
        for clause in dict.fromkeys(clause for one in known for clause in reservations(context, one)):
            criteria.setdefault(clause, []).append(name)
    clauses = [f"on {listed(names)}, {clause}" for clause, names in criteria.items()]
    return f"But {'; and '.join(clauses)}." if clauses else ""


def _how_ranked(audits: Mapping[str, ReportContext], ranked: list[Candidate]) -> str:
    """Say what put the first judge ahead. Mean skills are given only for the judges that its grades leave level."""
    context, best = next(iter(audits.values())), _worst_tier(audits, ranked[0])
    level = [one for one in ranked if _worst_tier(audits, one) == best]
    behind = []
    for one in ranked[len(level) :]:
        lowest = sorted(name for name in audits if _tier(audits[name], one) == _worst_tier(audits, one))
        worst = max(lowest or sorted(audits), key=lambda name: _has_got_worse(audits[name], one))
        grade = grounds_of(audits[worst], one).grade if one in candidates(audits[worst]) else None
        standing = "has no grade" if grade is None else f"is {grade.name.lower()}"
        if _tier(audits[worst], one) == _CHANGED:
            standing = "has got worse" if _has_got_worse(audits[worst], one) else "may have got worse"
        elif grade is not None and grade != _tier(audits[worst], one):
            standing = f"may be only {Grade(int(_tier(audits[worst], one))).name.lower()}"
        behind.append(f"{name_of(context, one)} {standing} on {worst}")
    by_grade = f"Judges are ranked by their lowest grade, and {listed(behind, 3)}." if behind else ""
    # A mean would mislead if it left out a criterion, or pooled the periods before and after a change.
    if len(level) < 2 or not all(one in contenders(each) for one in level for each in audits.values()):
        return by_grade
    means = listed([f"{NUMBER(_mean_skill(audits, one))} for {name_of(context, one)}" for one in level], 4)
    rule = "The rest are ranked" if behind else "Judges are ranked by their lowest grade, and then"
    return joined(by_grade, f"{rule} by their mean skill, adjusted for the raters' own disagreement: {means}.")


def worst_first(audits: Mapping[str, ReportContext], candidate: Candidate | None) -> list[str]:
    """Sort the criteria from this judge's worst, by its grade and then by its adjusted skill."""
    if candidate is None:
        return list(audits)

    def merit(name: str) -> tuple[float, float]:
        context = audits[name]
        grade = grounds_of(context, candidate).grade if candidate in candidates(context) else None
        return _tier(context, candidate) if grade is None else grade, _skill(context, candidate)

    return sorted(audits, key=merit)


def other_grades(audits: Mapping[str, ReportContext], candidate: Candidate, names: list[str]) -> str:
    """Return a sentence on the judge's grades on these criteria, to follow that on its worst one."""
    graded = {name: grounds_of(audits[name], candidate) for name in names if candidate in candidates(audits[name])}
    return f"On the other criteria, it is {grades_in_words(graded, by_criterion=True)}." if graded else ""


def _tier(context: ReportContext, candidate: Candidate) -> float:
    """Return the grade by which the candidate is ranked on this criterion, as a number."""
    if candidate not in candidates(context):
        return _UNGRADED
    grounds = grounds_of(context, candidate)
    if grounds.lack in OUT_OF_DATE:
        return _CHANGED
    return _UNGRADED if grounds.ranked_as is None else grounds.ranked_as


def _has_got_worse(context: ReportContext, candidate: Candidate) -> bool:
    """Whether the candidate's alarm rings on this criterion."""
    return candidate in candidates(context) and grounds_of(context, candidate).lack is UngradedCause.CHANGED


def _worst_tier(audits: Mapping[str, ReportContext], candidate: Candidate) -> float:
    """Return the candidate's lowest grade, leaving out criteria on which no judge has one."""
    telling = [one for one in audits.values() if any(_tier(one, each) != _UNGRADED for each in candidates(one))]
    return min((_tier(one, candidate) for one in telling), default=_UNGRADED)


def _skill(context: ReportContext, candidate: Candidate) -> float:
    row = context.index.one(ADJUSTED_SKILL, **candidate.key, pool=context.pool)
    return row.estimate if row else 0


def _mean_skill(audits: Mapping[str, ReportContext], candidate: Candidate) -> float:
    return fmean(_skill(context, candidate) for context in audits.values())


def _are_tied(context: ReportContext, *both: Candidate) -> bool:
    """Whether the candidates are all among those that cannot be told from this criterion's leader over all items."""
    advised = recommendation(context)
    return advised is not None and set(both) <= {*advised.equals, *advised.passed_over}


def _is_passed_over(context: ReportContext, candidate: Candidate) -> bool:
    advised = recommendation(context)
    return advised is not None and candidate in advised.passed_over


def _fit_instead(context: ReportContext, chosen: Candidate) -> Candidate | None:
    """This criterion's own choice, if it is clearly ahead, and fit to gate on where the overall choice is not."""
    advised = recommendation(context)
    if advised is None or chosen in advised.equals or _tier(context, chosen) >= Grade.GOOD:
        return None
    return advised.chosen if (grounds_of(context, advised.chosen).grade or 0) >= Grade.GOOD else None


def _ahead(context: ReportContext, chosen: Candidate) -> Candidate | None:
    """The candidate that catches more failures on this criterion than the overall choice, or else is ahead of it."""
    advised = recommendation(context)
    assert advised
    if advised.rival and advised.rival != chosen:
        return advised.rival
    leader = advised.equals[0]
    return None if _are_tied(context, chosen) or _tier(context, leader) < Grade.FAIR else leader


def _better_elsewhere(name: str, context: ReportContext, chosen: Candidate) -> str:
    advised, other = recommendation(context), _ahead(context, chosen)
    if not (advised and other):
        return ""
    return f"On {name}, {name_of(context, other)} {'catches more failures' if other == advised.rival else 'is ahead'}."

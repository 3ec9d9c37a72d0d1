"""The answer to "How do the groups compare?", and its charts."""

from collections.abc import Iterator
from dataclasses import replace

from harness.analyses.claim_rules import GROUP_GAP, Outcome
from harness.analyses.correction.differences import OTHER_RATERS
from harness.analyses.correction.of_groups import MOST_COMPARED
from harness.analyses.keys import Pair
from harness.report.charts.canvas import Axis
from harness.report.charts.forest import Forest, Line
from harness.report.claims import Claim
from harness.report.context import ReportContext
from harness.report.subsection import Subsection, difference_axis
from harness.report.topics.corrected_scores import gap_unit, score_unit, whose_score
from harness.report.topics.groups.comparison import GroupComparison, comparison_of
from harness.report.topics.groups.differences import (
    ALL_STATED,
    LABEL_COMMAND,
    corrected_difference,
    difference_claim,
    open_question,
    own_difference,
)
from harness.report.wording import count, joined, listed, sentence
from harness.stats.statistic import FEW_CLUSTERS

GROUPS = "How do the groups compare?"
_MOST_DRAWN = 6
_FIRST_LABELS = 100
_MOST_FIRST_LABELS = 600
_NO_EVIDENCE = "A judge may err differently on each, so its own difference can even have the wrong sign."


def subsections(context: ReportContext) -> Iterator[Subsection]:
    if (comparison := comparison_of(context)) is None:
        return
    claims, measure = list(_claims(comparison)), comparison.measure
    if len(comparison.pairs) == 1:
        claims += _by_other_pools(comparison, claims[0])
    unit, name = score_unit(context), comparison.name
    scores = Forest(
        [Line(name(group), comparison.score(group).marks) for group in comparison.groups],
        Axis(sentence(measure)[:-1], unit, unit.tick),
    )
    guide = (
        f"Each group is corrected with its own labels, since {comparison.judge} may err differently on each. The lines "
        "are 95% intervals; the judge's own make no allowance for its bias."
    )
    pairs = comparison.pairs if len(comparison.pairs) <= ALL_STATED else comparison.testable[:_MOST_DRAWN]
    differences = Forest(
        [Line(f"{name(pair.second)} minus {name(pair.first)}", comparison.score(pair).marks) for pair in pairs],
        difference_axis(f"Difference in {measure}", gap_unit(context), comparison.sides),
    )
    if len(pairs) < len(comparison.pairs):
        guide += " These are the clearest differences, which chance tends to exaggerate. All are in results.csv."
    yield Subsection("groups", GROUPS, differences or scores, guide, claims=claims)
    if differences:
        overlap = "Two intervals may overlap although the groups differ, so go by the difference above."
        yield Subsection("group-scores", "What is each group's score?", scores, overlap)


def to_cite(context: ReportContext, judge: str) -> str:
    """The sentences to cite for the comparison of groups, as corrected with this judge, or "" if there is none."""
    if (comparison := comparison_of(context)) is None or judge not in comparison.conditions:
        return ""
    comparison, sentences = replace(comparison, judge=judge), []
    for claim in _claims(comparison):
        row = claim.rows[0]
        if row.sides and row.interval:
            sentences += [claim.headline, corrected_difference(comparison, row.sides)]
        else:
            sentences += [claim.headline, "" if comparison.testable else claim.detail]
    if comparison.testable:
        sentences.append(
            "Each group's score is by prediction-powered inference from its own labels, with clustered errors."
        )
    return joined(*sentences)


def _claims(comparison: GroupComparison) -> Iterator[Claim]:
    """The claims in the order of the first screen: a judge that has it backward, what was found, and then the rest."""
    claims = [difference_claim(comparison, pair) for pair in comparison.testable]
    claims.sort(key=lambda claim: (not claim.leads, not claim.found))
    if len(claims) > ALL_STATED or not (comparison.pairs or comparison.lacking == comparison.groups):
        claims = [_overview(comparison, claims), *(claim for claim in claims[:1] if claim.found)]
    yield from sorted(claims, key=lambda claim: not claim.leads)
    if comparison.lacking:
        yield _lack(comparison)
    by_reason: dict[str, list[Pair]] = {}
    for pair in comparison.refused:
        by_reason.setdefault(comparison.score(pair).corrected.note, []).append(pair)
    for reason, pairs in by_reason.items():
        yield _refusal(comparison, pairs, reason)


def _refusal(comparison: GroupComparison, pairs: list[Pair], reason: str) -> Claim:
    """The claim on the pairs of groups that have no difference for this reason."""
    headline = f"These data cannot tell {open_question(comparison, pairs[0])}."
    if len(pairs) > 1:
        headline = f"These data cannot compare {len(pairs):,} of the {len(comparison.pairs):,} pairs of groups."
    advice = ""
    if reason == OTHER_RATERS.reason:
        advice = f"Have the same people label every group: {LABEL_COMMAND.format(100)} mixes them in one sheet."
    rows = tuple(comparison.score(pair).corrected for pair in pairs)
    return Claim(GROUP_GAP, Outcome.CANNOT_TELL, rows, headline, sentence(reason), comparison.judge, advice=advice)


def _overview(comparison: GroupComparison, claims: list[Claim]) -> Claim:
    """The claim on many groups together."""
    scored = {one: comparison.score(one).corrected for one in comparison.groups if one not in comparison.lacking}
    ends = [pick(scored, key=lambda group: scored[group].estimate) for pick in (min, max)]
    unit, rows = score_unit(comparison.context), tuple(scored[group] for group in ends)
    low, high = (f"{unit.figure(scored[group])} for {comparison.name(group)}" for group in ends)
    detail = (
        f"Corrected, {comparison.measure} for {whose_score(comparison.context, rows[0])} runs from {low} to {high}. "
        "Chance alone spreads such estimates."
    )
    found, groups = sum(claim.found for claim in claims), count(len(scored), "group")
    outcome, headline = Outcome.CANNOT_TELL, f"These data cannot tell whether any two of the {groups} differ."
    if not claims:
        headline = f"The {groups} are not compared in pairs, which is done for up to {MOST_COMPARED}."
    elif found:
        outcome = Outcome.FOUND
        headline = f"Among {groups}, a difference is shown in {found:,} of the {len(claims):,} pairs."
    elif all(claim.outcome is Outcome.ABSENT for claim in claims) and not comparison.refused:
        outcome, headline = Outcome.ABSENT, f"No two of the {groups} differ by much on {comparison.measure}."
    advice = next((claim.advice for claim in claims if claim.advice), "")
    return Claim(GROUP_GAP, outcome, rows, headline, detail, comparison.judge, advice=advice)


def _lack(comparison: GroupComparison) -> Claim:
    """The claim on the groups that cannot be compared, with each one's reason."""
    context, lacking = comparison.context, comparison.lacking
    by_reason: dict[str, list[str]] = {}
    for group in lacking:
        by_reason.setdefault(_reason(comparison, group), []).append(comparison.name(group))
    reasons = [f"For {listed(names)}, {reason}." for reason, names in by_reason.items()][:ALL_STATED]
    rows = tuple(comparison.score(group).corrected for group in lacking)
    headline = f"These data cannot compare {listed(list(map(comparison.name, lacking)), 4)} with the other groups."
    if lacking == comparison.groups:
        headline = f"These data cannot compare the {len(lacking):,} groups."
    if len(comparison.groups) == 2:
        pair = Pair(*comparison.groups)
        headline = f"These data cannot tell {open_question(comparison, pair)}."
        rows = (comparison.score(pair).corrected, *rows)
        if own := own_difference(comparison, pair, comparison.judge):
            first, second = map(comparison.name, pair)
            said = f"By {comparison.judge} alone, {second} minus {first} in {comparison.measure} is {own}."
            reasons += [said, _NO_EVIDENCE]
    sizes = [comparison.sizes(group) for group in lacking if comparison.score(group).judge.defined]
    wanted = min(sum(max(min(_FIRST_LABELS, one["items"]) - one["labels"], 0) for one in sizes), _MOST_FIRST_LABELS)
    advice = ""
    if wanted and context.has_ratings:
        command = LABEL_COMMAND.format(wanted)
        advice = f"Have people label {count(wanted, 'more item')}: {command} draws from the groups with the fewest."
    return Claim(GROUP_GAP, Outcome.CANNOT_TELL, rows, headline, joined(*reasons), comparison.judge, advice=advice)


def _reason(comparison: GroupComparison, group: str) -> str:
    row = comparison.score(group).corrected
    note = row.note.removeprefix("no interval: ")
    if note == "no labels":
        return "there are no labels"
    if row.defined or note.startswith("too few labels"):
        return f"there are too few labels, since a score takes {FEW_CLUSTERS} or more on independent prompts"
    return note


def _by_other_pools(comparison: GroupComparison, first: Claim) -> Iterator[Claim]:
    """The claims of the other pools whose labels show a difference that the graded pool's do not."""
    for pool in comparison.context.pools:
        other = replace(comparison, pool=pool)
        if pool != comparison.pool and other.testable:
            claim = difference_claim(other, other.testable[0])
            if claim.found and claim.sign != first.sign:
                yield replace(claim, headline=f"By the {pool} pool: {claim.headline}")

"""Decide which subsections the page shows, so that it says each thing once and leaves out what does not apply."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from harness.analyses.claim_rules import LEVEL, RECALLS, Outcome
from harness.report.charts.canvas import Canvas
from harness.report.charts.forest import Forest
from harness.report.charts.svg import Svg
from harness.report.claims import Claim
from harness.report.links import Link
from harness.report.next_step import link_for
from harness.report.subsection import Subsection
from harness.report.summary import Summary, all_answers

_MOST_WHOLE, _MOST_HEADLINES = 2, 4


class Answers(NamedTuple):
    """A subsection's claims, split by how much of each the page shows before a click."""

    repeated: list[Claim]
    """Those that the first screen gives whole. Here they have their headline and their further checks."""
    whole: list[Claim]
    headlines: list[Claim]
    folded: list[Claim]
    left_out: int
    """How many more found nothing, and are only in tables/claims.csv."""


def arrange(claims: Sequence[Claim], first_screen: Collection[Claim] = ()) -> Answers:
    """Order the claims, with open ones last.

    Of the claims of one kind about judges, only the first is shown whole, so that eight judges make no wall of text.
    """
    repeated = [claim for claim in claims if _is_among(claim, first_screen)]
    others = [claim for claim in claims if not _is_among(claim, repeated)]
    others.sort(key=lambda one: (not one.leads, one.outcome is Outcome.CANNOT_TELL))
    whole = 0
    for claim in others[: max(_MOST_WHOLE - len(repeated), 0)]:
        before = [*repeated, *others[:whole]]
        alike = claim.judge and any(claim.kind.name == one.kind.name for one in before)
        if alike or (before and claim.outcome is Outcome.CANNOT_TELL):
            break
        whole += 1
    shown = len(others) if len(others) <= _MOST_HEADLINES + 2 else _MOST_HEADLINES
    folded = [claim for claim in others[shown:] if claim.found or claim.suggestive or claim.anchor]
    return Answers(repeated, others[:whole], others[whole:shown], folded, len(others[shown:]) - len(folded))


@dataclass(frozen=True)
class DrawnSubsection:
    """A subsection as the page shows it."""

    subsection: Subsection
    chart: Svg | None
    answers: Answers
    steps: Sequence[tuple[str, Link | None]] = ()


class DrawnSection(NamedTuple):
    title: str
    subsections: list[DrawnSubsection]


def chart_of(subsection: Subsection) -> Svg | None:
    if not subsection.drawing:
        return None
    subsection.drawing.draw(canvas := Canvas())
    return canvas.finish(subsection.question)


class Layout:
    """The subsections of one summary, sorted into those that are shown, those that get a line, and the rest."""

    def __init__(self, summary: Summary) -> None:
        self.sections: list[DrawnSection] = []
        self.checks: list[Subsection] = []
        """The secondary checks that found nothing, and the tables that few readers need."""
        self.charts: list[tuple[Subsection, Svg]] = []
        """Every chart, for charts/. Not all of them are on the page."""
        self.said_in_full: dict[str, Claim] = {}
        """The anchor of each subsection that is left out for repeating the first screen, and the claim that gets it."""
        self._first_screen = summary.findings
        self._claims = [answer.claim for answer in all_answers(summary.sections)]
        for section, subsections in summary.sections:
            if shown := [drawn for one in subsections if one.question and (drawn := self._place(one))]:
                self.sections.append(DrawnSection(section.title, shown))

    def _place(self, subsection: Subsection) -> DrawnSubsection | None:
        """Put a subsection where it belongs, and return it if that is in its own section."""
        if chart := chart_of(subsection):
            self.charts.append((subsection, chart))
        if subsection.on_page == "without chart" or _has_one_mark(subsection):
            chart = None
        claims = [one for one in subsection.claims if not (chart and self._only_restates_chart(one))]
        answers = arrange(claims, self._first_screen)
        if not answers.repeated:
            if subsection.on_page == "never":
                return None
            if subsection.on_page == "folded":
                self.checks.append(subsection)
                return None
            if subsection.on_page == "if found" and not any(one.found or one.suggestive for one in subsection.claims):
                self.checks += [subsection] if subsection.claims else []
                return None
        extras = (subsection.steps, subsection.notes, subsection.page_table, subsection.links)
        if chart or answers.whole or answers.headlines or any(extras):
            steps = [(step, link_for(step, self._claims)) for step in subsection.steps]
            return DrawnSubsection(subsection, chart, answers, steps)
        if answers.repeated:
            self.said_in_full[str(subsection.name)] = answers.repeated[0]
        return None

    def _only_restates_chart(self, claim: Claim) -> bool:
        return claim.kind.name in (LEVEL.name, RECALLS.name) and not _is_among(claim, self._first_screen)


def _has_one_mark(subsection: Subsection) -> bool:
    """Whether the chart holds a single estimate that a sentence gives too, and so compares nothing."""
    chart = subsection.drawing
    return bool(subsection.claims) and isinstance(chart, Forest) and sum(len(one.marks) for one in chart.lines) == 1


def _is_among(claim: Claim, claims: Collection[Claim]) -> bool:
    return any(claim is other for other in claims)

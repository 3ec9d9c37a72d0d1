"""The first screen: what the terminal, the Markdown summary and the top of the page all say."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate
from typing import Literal, NamedTuple

import pandas as pd

from harness.analyses.review.queue import REVIEW_TABLE
from harness.analyses.rows import KEY
from harness.corpus.sample import UNRATED
from harness.gates import GateOutcome
from harness.report.claims import Claim
from harness.report.evidence import Evidence, Numbered
from harness.report.exhibit import Exhibit
from harness.report.scorecard import Scorecard, scorecard
from harness.report.spending import spending
from harness.report.topics import SECTIONS, Section
from harness.report.topics.stability.advice import ADVICE
from harness.report.topics.stability.causes import FORMAT
from harness.report.wording import corpus_name, count, joined, listed

_MOST_FAILURES, _MOST_FINDINGS = 3, 6
_SURE_OF_A_PLACE, _MOST_WORDS = 4, 260
"""Findings after the first few are shown only while all of them together stay this short."""
_REPETITION = 0.8
"""Each further finding on one subject counts this much less, so that many judges cannot crowd out the rest."""


Tone = Literal["good", "mixed", "poor", ""]


class Placed(NamedTuple):
    finding: Claim
    exhibit: Exhibit


class GridCell(NamedTuple):
    words: str
    figures: tuple[str, ...]
    anchor: str
    """Of its evidence in the page."""
    tone: Tone = ""


class GridRow(NamedTuple):
    criterion: str
    anchor: str
    cells: list[GridCell]


class Grid(NamedTuple):
    title: str
    columns: list[str]
    rows: list[GridRow]
    key: str


@dataclass(frozen=True)
class Brief:
    name: str
    scope: str
    """What was audited, in a sentence."""
    failed_gates: list[str]
    warnings: list[str]
    findings: list[Placed]
    sections: list[tuple[Section, list[Exhibit]]]
    scorecard: Scorecard
    gates: Sequence[GateOutcome]
    to_review: int = 0
    """The items in review.csv."""
    cost: str = field(default="", kw_only=True)
    grid: Grid | None = field(default=None, kw_only=True)
    """Of a run with criteria, which opens with it."""

    def claims(self) -> pd.DataFrame:
        """tables/claims.csv."""
        first = [finding for finding, _ in self.findings]
        rows = [
            (
                *(map(str, claim.rows[0][: len(KEY)]) if claim.rows else [""] * len(KEY)),
                *(str(claim.outcome), any(claim is one for one in first), claim.text, claim.kind.name, claim.sign),
            )
            for claim in _claims(self.sections)
        ]
        return pd.DataFrame(rows, columns=[*KEY, "outcome", "first_screen", "sentence", "kind", "sign"])

    @property
    def gate_tally(self) -> str:
        return gate_tally(self.gates)


def brief(evidence: Evidence, gates: Sequence[GateOutcome]) -> Brief:
    # Without a rating, only the judges' own scores can be given.
    asked = SECTIONS if len(evidence.corpus) else SECTIONS[:1]
    sections = [(section, [one for topic in section.topics for one in topic(evidence)]) for section in asked]
    steps = next_steps(_claims(sections))
    sections = [
        (
            section,
            [replace(one, steps=(*steps, *one.steps)) if one.name == ADVICE else one for one in exhibits],
        )
        for section, exhibits in sections
    ]
    return Brief(
        evidence.results.manifest.settings.name,
        _scope(evidence),
        failed_gates(gates),
        [caveat.text for caveat in evidence.results.caveats if caveat.serious],
        _foremost(evidence, [exhibit for _, exhibits in sections for exhibit in exhibits]),
        sections,
        scorecard(evidence),
        gates,
        len(evidence.table(REVIEW_TABLE)),
        cost=spending(evidence.results),
    )


def _claims(sections: list[tuple[Section, list[Exhibit]]]) -> list[Claim]:
    return [claim for _, exhibits in sections for exhibit in exhibits for claim in exhibit.claims]


def next_steps(claims: list[Claim]) -> list[str]:
    """The gravest first. Those that differ only in their judge are said once."""
    alike: dict[tuple[str, ...], dict[str, str]] = {}
    for claim in sorted(claims, key=lambda claim: -claim.weight):
        if claim.advice:
            around = re.split(rf"(?<!\w){re.escape(judge)}(?!\w)", claim.advice) if (judge := str(claim.judge)) else ()
            alike.setdefault(tuple(around) or (claim.advice,), {}).setdefault(claim.advice, judge)
    steps = (list(some.items()) for some in alike.values())
    return [
        joined(step, f"Likewise for {listed([judge for _, judge in others])}." * bool(others))
        for (step, _), *others in steps
    ]


def _foremost(evidence: Evidence, exhibits: list[Exhibit]) -> list[Placed]:
    """The most important first, and yardsticks last."""
    seen, ranked = Counter[str](), []
    weighty = (Placed(finding, exhibit) for exhibit in exhibits for finding in exhibit.claims if finding.weight)
    headlines = set[str]()
    for placed in sorted(weighty, key=lambda placed: -placed.finding.weight):
        finding, name = placed.finding, placed.exhibit.name
        if finding.headline in headlines:
            continue
        headlines.add(finding.headline)
        yardstick = finding.judge in evidence.judges and finding.judge not in evidence.real_judges
        subject = name.name if isinstance(name, Numbered) else name
        subject += FORMAT.name * (finding.kind is FORMAT)  # It shares its exhibit with the order.
        ranked.append(((yardstick, -finding.weight * _REPETITION ** seen[subject]), placed))
        seen[subject] += not yardstick
    first = [placed for _, placed in sorted(ranked, key=lambda entry: entry[0])[:_MOST_FINDINGS]]
    words = accumulate(len(finding.text.split()) for finding, _ in first)
    return first[: max(_SURE_OF_A_PLACE, sum(total <= _MOST_WORDS for total in words))]


def gate_tally(gates: Sequence[GateOutcome]) -> str:
    return f"{sum(gate.passed for gate in gates)} of {count(len(gates), 'gate')} passed."


def failed_gates(gates: Sequence[GateOutcome]) -> list[str]:
    """Where many rows fail, one stands for them: the list of gates has more."""
    failed = ((gate, _MOST_FAILURES if len(gate.failures) <= _MOST_FAILURES else 1) for gate in gates if gate.failures)
    return [f"{gate.gate}. {why_failed(gate, most)}" for gate, most in failed]


def why_failed(gate: GateOutcome, most: int = 12) -> str:
    others = len(gate.failures) - most
    return joined(*gate.failures[:most], f"{count(others, 'more row')} failed." if others > 0 else "")


def _scope(evidence: Evidence) -> str:
    corpus, yardsticks = evidence.corpus, len(evidence.judges) - len(evidence.real_judges)
    pools = f"{len(corpus.pools)} pools of raters ({listed(corpus.pools)})" if evidence.pairs else "people"
    whole = evidence.results.whole_sample
    unrated = whole.stratum == UNRATED
    if not len(corpus):
        return f"{count(len(unrated), 'item')} in {corpus_name(evidence)}, none of them rated yet."
    if not evidence.judges:
        ratings = f"{count(len(corpus.ratings), 'rating')} of {count(len(corpus), 'item')}"
        return f"{ratings} from {corpus_name(evidence)}, by {pools}."
    who = [
        count(number, noun)
        for number, noun in ((len(evidence.real_judges), "judge"), (yardsticks, "yardstick"))
        if number
    ]
    drawn = evidence.results.sample.drawn.sum()
    items = f"{drawn:,} of the " * bool(drawn < len(corpus)) + count(len(corpus), "item")
    beside = f", with verdicts on {(whole.drawn & unrated).sum():,} unrated items too" * bool(unrated.any())
    return f"{listed(who)} compared with {pools}, on {items} in {corpus_name(evidence)}{beside}."

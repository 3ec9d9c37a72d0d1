"""The first screen: what the terminal, the Markdown summary and the top of the page all say."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from harness.analyses.keys import UNRATED_ITEMS
from harness.analyses.review.queue import REVIEW_TABLE
from harness.analyses.stability.order import ORDER_CHANGE
from harness.analyses.stability.probes import PROBE_CHANGE
from harness.analyses.stability.repeats import FORMAT_CHANGE
from harness.corpus.sample import UNRATED
from harness.gates import GateOutcome
from harness.report.claims import Claim
from harness.report.context import ReportContext
from harness.report.next_step import further_steps, link_for, next_step, with_gates, with_routine
from harness.report.questions import NEXT, Answer, Question, answered
from harness.report.scorecard import Scorecard, scorecard
from harness.report.sections import NEED_NO_LABELS, SECTIONS, ReportSection
from harness.report.spending import spending
from harness.report.subsection import Subsection
from harness.report.topics.history import since_last_version
from harness.report.topics.stability.advice import ADVICE
from harness.report.topics.trust.choice import recommendation
from harness.report.units import OVER_RATERS
from harness.report.wording import corpus_name, count, item_noun, joined, listed, pairs_from_rankings

_MOST_FAILURES, _MOST_LISTED_FAILURES = 3, 12
"""How many of a gate's failing figures are given in its alert, and how many in its alert and the list of gates."""
_CHANGES = (ORDER_CHANGE, FORMAT_CHANGE, PROBE_CHANGE)
Tone = Literal["good", "mixed", "poor", ""]


class GridCell(NamedTuple):
    """One judge's grade and figures on one criterion."""

    words: str
    figures: tuple[str, ...]
    anchor: str
    """The id of the part of the page that shows its figures."""
    tone: Tone = ""


class GridRow(NamedTuple):
    criterion: str
    anchor: str
    cells: list[GridCell]


class CriteriaGrid(NamedTuple):
    """The overview's table, with a row for each criterion and a column for each judge."""

    title: str
    columns: list[str]
    rows: list[GridRow]
    key: str


@dataclass(frozen=True)
class Summary:
    """A first screen, of one criterion or of the overview, with the sections that its answers come from."""

    name: str
    scope: str
    """What was audited, in a sentence."""
    failed_gates: list[str]
    warnings: list[str]
    questions: list[Question]
    sections: list[tuple[ReportSection, list[Subsection]]]
    scorecard: Scorecard
    gates: Sequence[GateOutcome]
    to_review: str = ""
    """How many items review.csv holds, in words, or "" if it has none."""
    cost: str = field(default="", kw_only=True)
    since_last_version: Sequence[str] = field(default=(), kw_only=True)
    """What each judge's last edit changed. These sentences come first."""
    grid: CriteriaGrid | None = field(default=None, kw_only=True)
    """The table of criteria by judges, which only the overview has."""

    @property
    def findings(self) -> list[Claim]:
        """The claims of the first screen, in its order."""
        return [answer.claim for question in self.questions for answer in question.answers]

    @property
    def next_step(self) -> str:
        return self.questions[-1].step

    @property
    def interval_note(self) -> str:
        """What an interval over raters is, if an answer names one."""
        if not any(OVER_RATERS in claim.detail for claim in self.findings):
            return ""
        return (
            f"An interval “{OVER_RATERS}” allows for hiring other raters too. It is wide where raters are few or "
            "differ, and it then takes more raters to narrow it."
        )

    @property
    def gate_tally(self) -> str:
        return gate_tally(self.gates)


def summarise(context: ReportContext, gates: Sequence[GateOutcome]) -> Summary:
    """Run every topic on one criterion's results, and pick the first screen's answers from their claims."""
    sections = []
    for section in SECTIONS:
        topics = (topic for topic in section.topics if context.has_ratings or topic in NEED_NO_LABELS)
        sections.append((section, [one for topic in topics for one in topic(context)]))
    answers = all_answers(sections)
    advised = recommendation(context)
    chosen = advised.chosen if advised else None
    questions = answered(context, answers, chosen)
    step = with_routine(with_gates(next_step(context, questions, chosen), gates), questions)
    claims = [answer.claim for answer in answers]
    steps = further_steps(claims, step, chosen.judge if chosen else "")
    sections = [
        (
            section,
            [replace(one, steps=(*steps, *one.steps)) if one.name == ADVICE else one for one in subsections],
        )
        for section, subsections in sections
    ]
    return Summary(
        context.results.manifest.settings.name,
        joined(_scope(context), pairs_from_rankings(context), context.which_items),
        failed_gates(gates),
        [*gate_warnings(gates), *(caveat.text for caveat in context.results.caveats if caveat.serious)],
        [*questions, Question(NEXT, step=step, link=link_for(step, claims))],
        sections,
        scorecard(context),
        gates,
        items_to_review([context]),
        cost=spending(context.results),
        since_last_version=since_last_version({"": context}),
    )


def items_to_review(contexts: Sequence[ReportContext]) -> str:
    """Count the items in review.csv. One that is listed for several criteria counts once."""
    items = {item for context in contexts for item in context.index.table(REVIEW_TABLE).get("item", ())}
    return count(len(items), item_noun(contexts[0])) if items else ""


def all_answers(sections: list[tuple[ReportSection, list[Subsection]]]) -> list[Answer]:
    """Return every claim in these sections, each with its subsection's anchor."""
    return [Answer(claim, str(one.name)) for _, subsections in sections for one in subsections for claim in one.claims]


def gate_tally(gates: Sequence[GateOutcome]) -> str:
    tally = f"{sum(gate.passed for gate in gates)} of {count(len(gates), 'gate')} passed"
    warned = sum(bool(gate.warnings) for gate in gates)
    return f"{tally}, {warned} with a warning." if warned else f"{tally}."


def failed_gates(gates: Sequence[GateOutcome]) -> list[str]:
    """Return a message for each failed gate, with its first few failing figures. `further_failures` has the rest."""
    messages = []
    for gate in gates:
        if others := len(gate.failures[_MOST_FAILURES:]):
            messages.append(joined(*gate.failures[:_MOST_FAILURES], f"{count(others, 'more figure')} failed too."))
        elif gate.failures:
            messages.append(joined(*gate.failures))
    return messages


def further_failures(gate: GateOutcome) -> str:
    """Word the gate's failures that `failed_gates` leaves out, for the list of gates."""
    others = len(gate.failures[_MOST_LISTED_FAILURES:])
    return joined(
        *gate.failures[_MOST_FAILURES:_MOST_LISTED_FAILURES],
        f"{count(others, 'more figure')} failed." if others else "",
    )


def gate_warnings(gates: Sequence[GateOutcome]) -> list[str]:
    return list(dict.fromkeys(warning for gate in gates for warning in gate.warnings))


def _scope(context: ReportContext) -> str:
    corpus = context.corpus
    baselines = len(context.judges) - len(context.real_judges)
    pools = f"{len(corpus.pools)} pools of raters ({listed(corpus.pools)})" if context.pairs else "people"
    whole = context.results.whole_sample
    unrated = whole.stratum == UNRATED
    if not context.has_ratings:
        return f"{count(len(unrated), 'item')} in {corpus_name(context)}, none of them rated yet."
    if not context.judges:
        ratings = f"{count(len(corpus.ratings), 'rating')} of {count(len(corpus), item_noun(context))}"
        return f"{ratings} from {corpus_name(context)}, by {pools}."
    who = [
        count(number, noun) for number, noun in ((len(context.real_judges), "judge"), (baselines, "baseline")) if number
    ]
    drawn = context.results.sample.drawn.sum()
    items = (f"{drawn:,} of the " if drawn < len(corpus) else "") + count(len(corpus), item_noun(context))
    beside = f", with verdicts on {(whole.drawn & unrated).sum():,} unrated items too" if unrated.any() else ""
    scope = f"{listed(who)} compared with {pools}, on {items} in {corpus_name(context)}{beside}."
    if any(row.metric in _CHANGES and row.slice == UNRATED_ITEMS for row in context.results.rows):
        return f"{scope} So few are rated that the changes of verdict are measured on unrated items."
    return scope

"""Everything that a run's report says, whether the run has one criterion or several."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from harness.analyses.results import Results
from harness.analyses.rows import KEY
from harness.gates import GateOutcome
from harness.report.claims import Claim
from harness.report.code_spans import names_with_backticks
from harness.report.context import ReportContext
from harness.report.criteria.overview import overview
from harness.report.data_files import by_criterion
from harness.report.summary import Summary, all_answers, summarise


class Chapter(NamedTuple):
    """The part of a report that is about one criterion."""

    context: ReportContext
    summary: Summary


@dataclass(frozen=True)
class Report:
    """A chapter for each criterion, after an overview of them all if the config names its criteria."""

    chapters: Mapping[str, Chapter]
    """By criterion. A run without `criteria` has one chapter, whose name is empty."""
    overview: Summary | None
    first_screen_claims: Sequence[Claim]
    """The chapters' claims that the first screen repeats."""
    markdown: str = ""
    """The text of summary.md, once the report is published."""

    @property
    def first_screen(self) -> Summary:
        """The summary that the report opens with, which the terminal and summary.md give too."""
        return self.overview or next(iter(self.chapters.values())).summary

    @property
    def names_with_backticks(self) -> list[str]:
        """The user's names whose backticks must not be taken for the marks of code."""
        return names_with_backticks(chapter.context.results for chapter in self.chapters.values())

    def claims(self) -> pd.DataFrame:
        """Every claim that the report makes, as in tables/claims.csv."""
        tables = {}
        if self.overview:
            tables[""] = _claims_table(self.overview, self.overview.findings)
        for criterion, chapter in self.chapters.items():
            tables[criterion] = _claims_table(chapter.summary, self.first_screen_claims)
        return by_criterion(tables)


def build_report(audits: Sequence[Results], gates: Sequence[GateOutcome]) -> Report:
    """Decide and word every claim from the results on each criterion. Nothing is drawn or written yet.

    The gates are given once, on the first screen.
    """
    contexts = {results.manifest.criterion: ReportContext(results, len(audits)) for results in audits}
    has_overview = any(contexts)  # Only a run without `criteria` has an unnamed one.
    summaries = {name: summarise(context, () if has_overview else gates) for name, context in contexts.items()}
    chapters = {name: Chapter(contexts[name], summary) for name, summary in summaries.items()}
    if has_overview:
        return Report(chapters, *overview(contexts, summaries, gates))
    return Report(chapters, None, summaries[""].findings)


def _claims_table(summary: Summary, first_screen: Sequence[Claim]) -> pd.DataFrame:
    rows = []
    for claim, _ in all_answers(summary.sections):
        key = [str(part) for part in claim.rows[0][: len(KEY)]] if claim.rows else [""] * len(KEY)
        on_first_screen = any(claim is one for one in first_screen)
        rows.append((*key, str(claim.outcome), on_first_screen, claim.text, claim.kind.name, claim.sign))
    return pd.DataFrame(rows, columns=[*KEY, "outcome", "first_screen", "sentence", "kind", "sign"])

"""report.html: the sections of one audit, with their charts and tables."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from markupsafe import Markup

from harness.report import provenance
from harness.report.brief import Brief
from harness.report.charts.canvas import Canvas
from harness.report.charts.svg import Svg
from harness.report.citation import citations
from harness.report.evidence import Evidence
from harness.report.exhibit import Exhibit
from harness.report.items import browser
from harness.report.links import Link
from harness.report.sheets import Sheet, metric_sheets, table_sheets
from harness.report.templating import document, fragment
from harness.report.topics import Section
from harness.report.wording import RULES, corpus_name, listed

_OF_JUDGES = ("trials", "usage")


@dataclass(frozen=True)
class Shown:
    exhibit: Exhibit
    chart: Svg | None


@dataclass(frozen=True)
class Part:
    title: str
    exhibits: list[Shown]
    sheets: list[Sheet]


class Page:
    def __init__(self, evidence: Evidence, summary: Brief) -> None:
        self.evidence, self.summary = evidence, summary
        self._metrics, self._tables = metric_sheets(evidence.results), table_sheets(evidence.results)
        self.parts = [part for section in summary.sections if (part := self._part(*section))]

    def charts(self) -> Iterator[tuple[str, str]]:
        """The name and the text of each SVG file."""
        pools = self.evidence.pools
        source = f"Data: {corpus_name(self.evidence)}." + f" Pools of raters: {listed(pools)}." * (len(pools) > 1)
        for shown in (shown for part in self.parts for shown in part.exhibits):
            if shown.chart:
                yield str(shown.exhibit.name), shown.chart.standalone(shown.exhibit.guide, source)

    def html(self) -> str:
        return whole_page(self.summary, [self.evidence], self.body())

    def body(self) -> Markup:
        evidence, results = self.evidence, self.evidence.results
        return fragment(
            "audit",
            summary=self.summary,
            parts=self.parts,
            manifest=results.manifest,
            redacted=results.manifest.settings.report.redact,
            notes=[caveat.text for caveat in results.caveats if not caveat.serious],
            browser=browser(evidence, self._linked()),
            several_pools=bool(evidence.pairs),
            citations=citations(evidence),
            inputs=provenance.input_sheets(evidence),
            judges=provenance.judge_facts(evidence),
            judge_sheets=[self._tables[name] for name in _OF_JUDGES if name in self._tables],
            other_sheets=[
                *self._metrics.values(),
                *(sheet for name, sheet in self._tables.items() if name not in _OF_JUDGES),
            ],
            covers_raters=results.figures["rater_low"].notna().any(),
        )

    def _linked(self) -> set[str]:
        """The items that a table links to."""
        sheets = [*self._tables.values()]
        for part in self.parts:
            sheets += [*part.sheets, *filter(None, (shown.exhibit.sheet for shown in part.exhibits))]
        cells = (cell for sheet in sheets for row in sheet.rows for cell in row)
        return {cell.item for cell in cells if isinstance(cell, Link)}

    def _part(self, section: Section, asked: list[Exhibit]) -> Part | None:
        """A section takes its sheets only if it is shown. Those that none takes are shown at the page's end."""
        exhibits = [shown for exhibit in asked if exhibit.question and (shown := drawn(exhibit))]
        if not exhibits:
            return None
        claimed = ((self._metrics, section.metrics.split()), (self._tables, section.tables.split()))
        return Part(
            section.title, exhibits, [sheets.pop(name) for sheets, names in claimed for name in names if name in sheets]
        )


def drawn(exhibit: Exhibit) -> Shown | None:
    chart = None
    if exhibit.drawing:
        exhibit.drawing.draw(canvas := Canvas())
        chart = canvas.finish(exhibit.question)
    return Shown(exhibit, chart) if chart or exhibit.claims or exhibit.steps or exhibit.notes or exhibit.sheet else None


def whole_page(summary: Brief, audits: Sequence[Evidence], body: Markup) -> str:
    """The body, and one glossary for all its audits."""
    rows = [row for evidence in audits for row in evidence.results.rows]
    rules = {row.rule for row in rows}
    return document(
        "page",
        summary=summary,
        manifest=audits[0].results.manifest,
        body=body,
        rule=audits[0].rule,
        rules={rule: words for rule, words in RULES.items() if rule in rules},
        glossary=dict(sorted({(row.metric.name, row.metric.meaning) for row in rows})),
    )

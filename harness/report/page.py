"""report.html: each criterion's sections, with their charts and tables."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from markupsafe import Markup

from harness.report import provenance
from harness.report.charts.canvas import Canvas
from harness.report.charts.svg import Svg
from harness.report.citation import citations
from harness.report.contents import Report
from harness.report.context import ReportContext
from harness.report.criteria.grid import anchor
from harness.report.items import browser
from harness.report.links import Link
from harness.report.misses import overviews
from harness.report.page_tables import PageTable, metric_tables, result_tables
from harness.report.subsection import Subsection
from harness.report.summary import Summary
from harness.report.templating import document, fragment
from harness.report.topics import ReportSection
from harness.report.wording import RULES, corpus_name, listed
from harness.spelling import slug

_OF_JUDGES = ("trials", "usage")
# Users' text has `<` and `"` escaped, so these match the page's own markup alone.
_TAG = re.compile(r"<[a-z][^<>]*>")
_ID = re.compile(r"""( id="| for="| aria-labelledby="| href="#|"url\(#)(?!"|glossary")""")


@dataclass(frozen=True)
class DrawnSubsection:
    """A subsection with its chart rendered as SVG."""

    subsection: Subsection
    chart: Svg | None


@dataclass(frozen=True)
class DrawnSection:
    """A section that has something to show, with the tables that are folded away at its end."""

    title: str
    subsections: list[DrawnSubsection]
    page_tables: list[PageTable]


class Page:
    """The whole of report.html: the overview, if there is one, each criterion's chapter, and one glossary."""

    def __init__(self, report: Report) -> None:
        self.report = report
        self.chapters = {name: ChapterPage(*chapter) for name, chapter in report.chapters.items()}
        sections = report.overview.sections if report.overview else []
        subsections = (subsection for _, some in sections for subsection in some)
        self.across_criteria = list(filter(None, map(drawn, subsections)))

    def charts(self) -> Iterator[tuple[Path, str]]:
        """Yield each SVG file's path within charts/, and its text. A named criterion has a folder of its own."""
        for shown in self.across_criteria:
            if shown.chart:
                yield Path(f"{shown.subsection.name}.svg"), shown.chart.standalone(shown.subsection.guide)
        for criterion, chapter in self.chapters.items():
            folder = Path(slug(criterion)) if criterion else Path()
            for name, svg in chapter.charts():
                yield folder / f"{name}.svg", svg

    def html(self) -> str:
        contexts = [chapter.context for chapter in self.chapters.values()]
        rows = [row for context in contexts for row in context.results.rows]
        overlaps = any(pool.overlaps for context in contexts for pool in context.results.corpus.by_pool.values())
        rules = {row.rule for row in rows if overlaps}
        return document(
            "page",
            summary=self.report.first_screen,
            manifest=contexts[0].results.manifest,
            has_overview=self.report.overview is not None,
            subsections=self.across_criteria,
            covers_raters=any(row.covers_raters for row in rows),
            several_pools=any(context.pairs for context in contexts),
            chapters=[_prefix_ids(chapter.body(), name) for name, chapter in self.chapters.items()],
            rule=contexts[0].rule,
            rules={rule: words for rule, words in RULES.items() if rule in rules},
            glossary=dict(sorted({(row.metric.name, row.metric.meaning) for row in rows})),
        )


class ChapterPage:
    """One criterion's part of the page: its first screen, its sections, the item browser and the run's details."""

    def __init__(self, context: ReportContext, summary: Summary) -> None:
        self.context, self.summary = context, summary
        self._metrics = metric_tables(context.results)
        self._tables = result_tables(context.results)
        self.parts = [part for section in summary.sections if (part := self._section(*section))]

    def charts(self) -> Iterator[tuple[str, str]]:
        """The name and the text of each SVG file."""
        pools = self.context.pools
        source = f"Data: {corpus_name(self.context)}."
        if len(pools) > 1:
            source += f" Pools of raters: {listed(pools)}."
        for shown in (shown for part in self.parts for shown in part.subsections):
            if shown.chart:
                yield str(shown.subsection.name), shown.chart.standalone(shown.subsection.guide, source)

    def body(self) -> Markup:
        context, results = self.context, self.context.results
        return fragment(
            "audit",
            summary=self.summary,
            parts=self.parts,
            manifest=results.manifest,
            redacted=results.manifest.settings.report.redact,
            notes=[caveat.text for caveat in results.caveats if not caveat.serious],
            misses=overviews(context),
            browser=None if results.manifest.final else browser(context, self._linked()),
            has_ratings=context.has_ratings,
            several_pools=bool(context.pairs),
            citations=citations(context),
            inputs=provenance.input_tables(context),
            judges=provenance.judge_facts(context),
            judge_tables=[self._tables[name] for name in _OF_JUDGES if name in self._tables],
            other_tables=[
                *self._metrics.values(),
                *(page_table for name, page_table in self._tables.items() if name not in _OF_JUDGES),
            ],
            covers_raters=results.figures["rater_low"].notna().any(),
        )

    def _linked(self) -> set[str]:
        """The items that a table links to."""
        page_tables = [*self._tables.values()]
        for part in self.parts:
            page_tables += [
                *part.page_tables,
                *filter(None, (shown.subsection.page_table for shown in part.subsections)),
            ]
        cells = (cell for page_table in page_tables for row in page_table.rows for cell in row)
        return {cell.item for cell in cells if isinstance(cell, Link)}

    def _section(self, section: ReportSection, asked: list[Subsection]) -> DrawnSection | None:
        """Draw a section, or return None if it has nothing to show.

        A section that is shown takes its tables, and those that none takes go to the chapter's end.
        """
        subsections = [shown for subsection in asked if subsection.question and (shown := drawn(subsection))]
        if not subsections:
            return None
        claimed = ((self._metrics, section.metrics.split()), (self._tables, section.tables.split()))
        return DrawnSection(
            section.title,
            subsections,
            [page_tables.pop(name) for page_tables, names in claimed for name in names if name in page_tables],
        )


def drawn(subsection: Subsection) -> DrawnSubsection | None:
    """Render a subsection's chart. Return None if the subsection has nothing to show."""
    chart = None
    if subsection.drawing:
        subsection.drawing.draw(canvas := Canvas())
        chart = canvas.finish(subsection.question)
    if chart or subsection.claims or subsection.steps or subsection.notes or subsection.page_table:
        return DrawnSubsection(subsection, chart)
    return None


def _prefix_ids(body: Markup, criterion: str) -> Markup:
    """Put the criterion's name before each id and each link to one, so that ids are unique across chapters."""
    if not criterion:
        return body
    prefixed = rf"\g<1>{anchor(criterion, '')}"
    return Markup(_TAG.sub(lambda tag: _ID.sub(prefixed, tag[0]), str(body)))

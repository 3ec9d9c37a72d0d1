"""report.html: each criterion's sections, with their charts and tables."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from markupsafe import Markup

from harness.report import provenance
from harness.report.citation import citations
from harness.report.contents import Report
from harness.report.context import ReportContext
from harness.report.criteria.grid import anchor
from harness.report.items import browser
from harness.report.layout import Layout
from harness.report.links import Link
from harness.report.misses import overviews
from harness.report.summary import Summary
from harness.report.templating import document, fragment
from harness.report.wording import RULES, corpus_name, count, joined, listed
from harness.spelling import slug

_MOST_WARNINGS = 4
# Users' text has `<` and `"` escaped, so these match the page's own markup alone.
_TAG = re.compile(r"<[a-z][^<>]*>")
_ID = re.compile(r"""( id="| aria-labelledby="| href="#)(?!"|glossary")""")


class Page:
    """The whole of report.html: the overview, if there is one, each criterion's chapter, and one glossary."""

    def __init__(self, report: Report) -> None:
        self.report = report
        self.chapters = {name: ChapterPage(*chapter) for name, chapter in report.chapters.items()}
        self._names = report.names_with_backticks
        self.overview = Layout(report.overview) if report.overview else None

    def charts(self, redacted: Report) -> Iterator[tuple[Path, str]]:
        """Yield each SVG file's path within charts/, and its text. A named criterion has a folder of its own.

        Charts end up on slides, so the warnings in their captions are those of the `redacted` report.
        """
        first = next(iter(self.chapters.values()))
        for subsection, chart in self.overview.charts if self.overview else ():
            caption = (subsection.guide, *subsection.notes, _source(first.context), *_warnings(redacted.first_screen))
            yield Path(f"{subsection.name}.svg"), chart.standalone(*caption)
        for criterion, chapter in self.chapters.items():
            folder = Path(slug(criterion)) if criterion else Path()
            for name, svg in chapter.charts(_warnings(redacted.chapters[criterion].summary)):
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
            layout=self.overview,
            names=self._names,
            covers_raters=any(row.covers_raters for row in rows),
            several_pools=any(context.pairs for context in contexts),
            has_ratings=any(context.has_ratings for context in contexts),
            chapters=[_prefix_ids(chapter.body(self._names), name) for name, chapter in self.chapters.items()],
            rule=contexts[0].rule,
            rules={rule: words for rule, words in RULES.items() if rule in rules},
            glossary=dict(sorted({(row.metric.name, row.metric.meaning) for row in rows})),
        )


class ChapterPage:
    """One criterion's part of the page: its first screen, its sections, the item browser and the run's details."""

    def __init__(self, context: ReportContext, summary: Summary) -> None:
        self.context, self.summary = context, summary
        self.layout = Layout(summary)

    def charts(self, warnings: Sequence[str]) -> Iterator[tuple[str, str]]:
        """Yield the name and the text of each SVG file. Its caption holds what a reader would learn from the page."""
        context = self.context
        criterion = context.results.manifest.criterion
        source = joined(f"Criterion: {criterion}." if criterion else "", _source(context))
        selection = joined(*context.selection.warnings) if context.has_ratings else ""
        for subsection, chart in self.layout.charts:
            about_judges = any(row.judge for claim in subsection.claims for row in claim.rows) or not subsection.claims
            caption = (subsection.guide, *subsection.notes, selection if about_judges else "", source)
            yield str(subsection.name), chart.standalone(*caption, *warnings)

    def body(self, names: Sequence[str]) -> Markup:
        context, results = self.context, self.context.results
        return fragment(
            "audit",
            summary=self.summary,
            layout=self.layout,
            names=names,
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
            covers_raters=results.figures["rater_low"].notna().any(),
        )

    def _linked(self) -> set[str]:
        """The items that a table links to."""
        shown = [one.subsection for section in self.layout.sections for one in section.subsections]
        page_tables = [one.page_table for one in (*shown, *self.layout.checks) if one.page_table]
        cells = (cell for page_table in page_tables for row in page_table.rows for cell in row)
        return {cell.item for cell in cells if isinstance(cell, Link)}


def _source(context: ReportContext) -> str:
    pools = f"Pools of raters: {listed(context.pools)}." if context.pairs else ""
    return joined(f"Data: {corpus_name(context)}.", pools, context.which_items)


def _warnings(summary: Summary) -> list[str]:
    """Return the run's warnings, for the caption of a saved chart."""
    lines = [f"Warning: {warning}" for warning in summary.warnings[:_MOST_WARNINGS]]
    if more := len(summary.warnings[_MOST_WARNINGS:]):
        lines.append(f"The report has {count(more, 'more warning')}.")
    return lines


def _prefix_ids(body: Markup, criterion: str) -> Markup:
    """Put the criterion's name before each id and each link to one, so that ids are unique across chapters."""
    if not criterion:
        return body
    prefixed = rf"\g<1>{anchor(criterion, '')}"
    return Markup(_TAG.sub(lambda tag: _ID.sub(prefixed, tag[0]), str(body)))

"""report.html: one file that needs nothing else, and may fetch nothing."""

import base64
import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from harness.escaping import printable
from harness.report import provenance
from harness.report.brief import Brief, why_failed
from harness.report.charts.canvas import Canvas
from harness.report.charts.svg import CHART_CSS, Svg
from harness.report.citation import citations
from harness.report.evidence import Evidence
from harness.report.exhibit import Exhibit
from harness.report.items import browser
from harness.report.links import Link
from harness.report.sheets import Sheet, metric_sheets, table_sheets
from harness.report.spending import spending
from harness.report.topics import Section
from harness.report.wording import RULES, corpus_name, listed

_STYLES, _SCRIPTS = ("page.css", "items.css", "print.css"), ("items.js", "page.js")
_INTERVAL = re.compile(r"(\(95% interval[^)]*\))")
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
        evidence, results, script = self.evidence, self.evidence.results, _assets(_SCRIPTS)
        rules = set(results.figures["rule"])
        return (
            _environment()
            .get_template("page.html.j2")
            .render(
                summary=self.summary,
                parts=self.parts,
                manifest=results.manifest,
                redacted=results.manifest.settings.report.redact,
                notes=[caveat.text for caveat in results.caveats if not caveat.serious],
                browser=browser(evidence, self._linked()),
                citations=citations(evidence),
                inputs=provenance.input_sheets(evidence),
                spending=spending(results),
                judges=provenance.judge_facts(evidence),
                judge_sheets=[self._tables[name] for name in _OF_JUDGES if name in self._tables],
                other_sheets=[
                    *self._metrics.values(),
                    *(sheet for name, sheet in self._tables.items() if name not in _OF_JUDGES),
                ],
                rule=evidence.rule,
                rules={rule: words for rule, words in RULES.items() if rule in rules},
                glossary=dict(sorted({(row.metric.name, row.metric.meaning) for row in results.rows})),
                covers_raters=results.figures["rater_low"].notna().any(),
                several_pools=bool(evidence.pairs),
                why_failed=why_failed,
                style=Markup(_assets(_STYLES) + CHART_CSS),
                script=Markup(script),
                script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
            )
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
        exhibits = [shown for exhibit in asked if exhibit.question and (shown := self._shown(exhibit))]
        if not exhibits:
            return None
        claimed = ((self._metrics, section.metrics.split()), (self._tables, section.tables.split()))
        return Part(
            section.title, exhibits, [sheets.pop(name) for sheets, names in claimed for name in names if name in sheets]
        )

    def _shown(self, exhibit: Exhibit) -> Shown | None:
        chart = None
        if exhibit.drawing:
            exhibit.drawing.draw(canvas := Canvas())
            chart = canvas.finish(exhibit.question)
        return (
            Shown(exhibit, chart)
            if chart or exhibit.claims or exhibit.steps or exhibit.notes or exhibit.sheet
            else None
        )


def _assets(names: tuple[str, ...]) -> str:
    return "".join((files(__package__) / "assets" / name).read_text(encoding="utf-8") for name in names)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.filters["around_intervals"] = _INTERVAL.split
    return environment

"""Write everything that a reader sees."""

from collections.abc import Sequence
from pathlib import Path

from harness.analyses.results import Results
from harness.gates import GateOutcome
from harness.report.brief import brief
from harness.report.data_files import write_csv, write_data_files
from harness.report.evidence import Evidence
from harness.report.markdown import summary_markdown
from harness.report.page import Page
from harness.report.redaction import redact
from harness.report.replacing import replacing

_FILES = ("report.html", "summary.md", "review.csv", "results.csv", "results.json", "charts/*.svg", "tables/*.csv")


def publish(results: Results, gates: Sequence[GateOutcome], folder: Path) -> None:
    """Redaction covers what is made to be passed on: report.html, summary.md and charts/."""
    with replacing(folder, "report", _FILES) as draft:
        _write(results, gates, draft)


def _write(results: Results, gates: Sequence[GateOutcome], folder: Path) -> None:
    charts = folder / "charts"
    write_data_files(results, folder)
    summary = brief(evidence := Evidence(results), gates)
    write_csv(summary.claims(), folder / "tables/claims.csv")
    if results.manifest.settings.report.redact:
        results, gates = redact(results, gates)
        summary = brief(evidence := Evidence(results), gates)
    page = Page(evidence, summary)
    (folder / "summary.md").write_text(summary_markdown(summary), encoding="utf-8")
    (folder / "report.html").write_text(page.html(), encoding="utf-8")
    charts.mkdir(exist_ok=True)
    for name, svg in page.charts():
        (charts / f"{name}.svg").write_text(svg, encoding="utf-8")

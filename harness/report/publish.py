"""Write everything that a reader sees."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from harness.analyses.results import Results
from harness.gates import GateOutcome
from harness.progress import working
from harness.report.contents import Report, build_report
from harness.report.data_files import data_of, write_csv, write_data_files
from harness.report.markdown import summary_markdown
from harness.report.page import Page
from harness.report.redaction import redact
from harness.report.replacing import replacing

_FILES = ("report.html", "summary.md", "review.csv", "results.csv", "results.json", "charts/*.svg", "tables/*.csv")


def publish(audits: Sequence[Results], gates: Sequence[GateOutcome], folder: Path) -> Report:
    """Write the data files, the page, the charts and summary.md from the results on each criterion.

    summary.md is always redacted. report.html and charts/ are redacted if `report.redact` is set. The report that is
    returned is not.
    """
    with replacing(folder, "report", _FILES) as draft, working("Writing the report"):
        write_data_files(data_of(audits), draft)
        report = build_report(audits, gates)
        write_csv(report.claims(), draft / "tables/claims.csv")
        redacted = build_report(*redact(audits, gates))
        markdown = summary_markdown(redacted)
        (draft / "summary.md").write_text(markdown, encoding="utf-8")
        _write_page(Page(redacted if audits[0].manifest.settings.report.redact else report), redacted, draft)
        return replace(report, markdown=markdown)


def _write_page(page: Page, redacted: Report, folder: Path) -> None:
    (folder / "report.html").write_text(page.html(), encoding="utf-8")
    (folder / "charts").mkdir(exist_ok=True)
    for path, svg in page.charts(redacted):
        file = folder / "charts" / path
        file.parent.mkdir(exist_ok=True)
        file.write_text(svg, encoding="utf-8")

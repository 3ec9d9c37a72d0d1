"""No private value reaches what is shared, whatever the layout of the input."""

import pytest

import harness
from tests.support.private import Project
from tests.support.reports import shared_slices

CASES = [
    ("long", "first_names", {"paired": True}),
    ("long", "initials", {"criteria": True}),
    ("files", "numbers", {}),
    ("files_without_ids", "initials", {"paired": True}),
    ("sheets", "initials", {}),
    ("wide", "first_names", {"criteria": True}),
]


@pytest.mark.parametrize(("seed", "layout", "names", "options"), [(seed, *case) for seed, case in enumerate(CASES)])
def test_no_planted_token_is_shared(tmp_path, seed, layout, names, options):
    project = Project(tmp_path, seed, layout, names, **options)
    plain = harness.run(project.config(redact=False, worse=False)).folder
    redacted = harness.run(project.config(redact=True, worse=True)).folder
    harness.compare(plain, redacted)
    harness.compare(plain, plain)

    def leaks(file):
        return project.found_in(file.read_text(encoding="utf-8"))[:3]

    assert leaks(plain / "report.html") and leaks(plain / "compare.html")
    assert project.topic in (plain / "tables/hotspots.csv").read_text(encoding="utf-8")
    charts = list(redacted.glob("charts/**/*.svg"))
    assert charts
    shared = [
        *(folder / name for folder in (plain, redacted) for name in ("summary.md", "compare.md")),
        *(redacted / name for name in ("report.html", "compare.html")),
        *charts,
    ]
    assert {file.name: found for file in shared if (found := leaks(file))} == {}
    assert "category=maths" in shared_slices(redacted)

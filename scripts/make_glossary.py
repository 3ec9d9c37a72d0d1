"""Write docs/glossary.md from the definitions in the code. A test fails while it is out of date."""

from pathlib import Path

from harness.analyses.results import metrics
from harness.comparison.differences import METRICS
from harness.report.glossary import TERMS
from harness.report.wording import RULES

PAGE = Path(__file__).parent.parent / "docs" / "glossary.md"
OPENING = """\
<!-- scripts/make_glossary.py writes this page from the code. -->

# Glossary

This page defines the [terms](#terms) that the report uses, the [rules](#rules) that turn ratings into a label, and
every [metric](#metrics) in `results.csv`. Each report ends with the definitions that it needs.
[Methods](methods.md) has the formulas, with examples.
"""
ABOUT_RULES = """\
These are the values of `primary.rule`, and of the column `rule` in the results.
[Aggregation rules](methods/ratings.md#aggregation-rules) compares them on an example.
"""
ABOUT_METRICS = """\
These are the values of the column `metric` in `results.csv` and `compare.csv`, and of a gate's `metric`. Shares and
their differences are written as fractions. A metric's *subject* is the label, model or rater that a row is about.
"""


def table(header: str, meanings: dict[str, str]) -> str:
    rows = (f"| `{name}` | " + meaning.replace("|", "\\|") + " |\n" for name, meaning in meanings.items())
    return f"| {header} | Meaning |\n|---|---|\n{''.join(rows)}"


def page() -> str:
    terms = sorted(TERMS, key=lambda term: term.name.lower())
    parts = [
        OPENING,
        "## Terms\n",
        *(f"### {term.name}\n\n{term.meaning}\n" for term in terms),
        "## Rules\n",
        ABOUT_RULES,
        table("Rule", {name: words.meaning for name, words in RULES.items()}),
        "## Metrics\n",
        ABOUT_METRICS,
        table("Metric", dict(sorted((metric.name, metric.meaning) for metric in (*metrics().values(), *METRICS)))),
    ]
    return "\n".join(parts)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")

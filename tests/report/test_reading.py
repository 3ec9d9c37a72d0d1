"""The page says each thing once, in the user's words, and only what applies to the run."""

import html
import json
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import harness
from harness.escaping import isolated
from harness.report.citation import citations
from harness.report.claims import details_without_repeats
from harness.report.context import ReportContext
from harness.report.items import browser
from harness.report.page import Page
from harness.report.publish import publish
from harness.report.summary import summarise
from harness.report.units import FINE_PERCENT, PERCENT, SIGNED_POINTS
from tests.support.reports import find, prose, report_on_criteria, results_of, said, written
from tests.support.studies import corpus_of, verdict_rows
from tests.support.trusted import PASS_FAIL, STARS, confused, rated, slipped


def words(page):
    """The text that a reader meets before the glossary."""
    return " ".join(html.unescape(prose(page.partition('<section id="glossary">')[0])).split())


@pytest.fixture(scope="module")
def one_rater(tmp_path_factory):
    people, judge = confused(30, 10, 10, 70)
    results, folder = results_of(*rated(people, j=judge), primary={"failure": "fail"}), tmp_path_factory.mktemp("one")
    publish([results], [], folder)
    return results, written(folder)


@pytest.fixture(scope="module")
def eight_raters():
    """Raters who differ in how often they slip, so that hiring others would change the figures."""
    rng = np.random.default_rng(0)
    truth = rng.integers(0, 2, 200)
    raters = [slipped(rng, truth, slips) for slips in np.linspace(0, 0.3, 8)]
    return results_of(*rated(raters, j=slipped(rng, truth, 0.1)), primary={"rule": "plurality"})


def test_one_rater_gets_each_figure_once_and_nothing_about_pools(one_rater):
    findings, _, cite = words(one_rater[1]["report.html"]).partition("How should this audit be reported?")
    assert findings.count("83.3%") == cite.count("83.3%") == 1
    assert not re.search(r"pool|people raters|majority vote|second look", findings + cite, re.I)
    assert len(findings.split()) < 600


def test_the_page_uses_the_fields_words(hostile_folder):
    for text in written(hostile_folder).values():
        assert not re.search(r"\b(yardstick|shuffl\w+|floor|taste|kin)\b", words(text), re.I)


def test_the_paragraph_to_cite_names_the_figures_whose_intervals_cover_raters(eight_raters):
    (paragraph,) = citations(ReportContext(eight_raters)).values()
    assert "those for kappa and agreement also allow for the sampling of raters" in paragraph


def test_the_finding_the_scorecard_and_the_citation_quote_one_figure(eight_raters):
    context = ReportContext(eight_raters)
    summary, (paragraph,) = summarise(context, ()), citations(context).values()
    cells = {column.title: column.cells[0] for column in reversed(summary.scorecard.columns)}
    for title in ("Kappa", "Recall of “pass”", "Recall of “fail”"):
        quoted = f"{cells[title].value} [^(]*\\(95% interval {cells[title].interval}"
        assert re.search(quoted, paragraph) and re.search(quoted, summary.findings[0].detail)
    assert f"{cells['Agreement'].value} on 198 items (95% interval {cells['Agreement'].interval}" in paragraph


def test_an_interval_that_other_raters_widen_is_named_and_explained(eight_raters):
    summary = summarise(ReportContext(eight_raters), ())
    assert re.search(r"Its kappa is [\d.]+ \(95% interval [\d.]+ to [\d.]+ over raters and items", said(eight_raters))
    assert "allows for hiring other raters" in summary.interval_note


@pytest.mark.parametrize(
    ("unit", "ends", "expected"),
    [
        (SIGNED_POINTS, (0.00027, 0.11), "+0.03 to +11.00"),
        (PERCENT, (0.895, 0.998), "89.5% to 99.8%"),
        (PERCENT, (0.42, 0.571), "42% to 57%"),
        (FINE_PERCENT, (0.42, 1), "42.0% to 100.0%"),
    ],
)
def test_both_ends_of_an_interval_have_one_precision(one_rater, unit, ends, expected):
    assert unit.span(find(one_rater[0])[0].rows[0]._replace(low=ends[0], high=ends[1])) == expected


def test_on_a_rating_scale_no_difference_of_shares_is_in_plain_points():
    rng = np.random.default_rng(0)
    truth = rng.integers(0, 5, 120)
    *raters, judge = np.clip(truth + rng.integers(-1, 2, (4, 120)), 0, 4)
    text = said(results_of(*rated(raters, STARS, j=judge)))
    assert "percentage points" in text and not re.search(r"\d points", text)


def test_the_items_that_split_any_two_of_three_pools_are_counted():
    item = np.arange(60)
    failed = {"a": item < 20, "b": item < 25, "c": item < 40}
    ratings = [(f"{i:02}", pool, "fail" if fails[i] else "pass") for pool, fails in failed.items() for i in item]
    results = results_of(corpus_of(ratings, scale=PASS_FAIL))
    assert sum(one["split"] for one in json.loads(browser(ReportContext(results), set()).data)["items"]) == 20


def test_each_right_to_left_name_is_isolated_from_the_next_and_from_the_figures():
    assert isolated("שופט 2, قاضي: 75% against 5") == "\u2068שופט 2\u2069, \u2068قاضي\u2069: 75% against 5"


def test_a_names_backticks_and_direction_leave_the_sentence_alone(tmp_path):
    people, judge = confused(10, 30, 0, 80)
    publish([results_of(*rated(people, **{"the `new` one": judge, "שופט": judge}))], [], tmp_path)
    files = written(tmp_path)
    assert "<code>new</code>" not in files["report.html"] and "<code>sample: {from: all}</code>" in files["report.html"]
    assert "the `new` one" in words(files["report.html"])
    for name in ("report.html", "summary.md", "standing.svg"):
        assert prose(files[name]).count("שופט") == prose(files[name]).count("\u2068שופט\u2069") > 0


def test_a_saved_chart_keeps_the_warnings_and_says_what_its_lines_are(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    people, judge = (np.array(["pass", "fail"])[side] for side in confused(30, 10, 10, 70))
    ratings = pd.DataFrame({"item": range(120), "label": people})
    verdicts = ratings.assign(label=judge)[ratings["item"] % 4 > 0]
    corpus = {"ratings": ratings, "scale": {"nominal": ["pass", "fail"]}}
    judges = [{"name": "j", "backend": "recorded", "path": verdicts}]
    run = harness.run({"name": "t", "corpus": corpus, "judges": judges, "bootstrap": {"replicates": 200}})
    caption = words(written(run.folder)["labels.svg"])
    assert "its line a 95% interval" in caption and "Warning: j's figures leave out 30 of the 120 items" in caption


def test_a_second_prompt_is_called_a_prompt(one_rater):
    people, judge = confused(30, 10, 10, 70)
    corpus, rows = rated(people, j=judge)
    results = results_of(corpus, rows, verdict_rows(corpus, people, "j", "p9"))
    (record,) = results.manifest.judges
    own = tuple(replace(one, template="p9.j2") if one.name == "p9" else one for one in record.conditions)
    results = replace(results, manifest=replace(results.manifest, judges=(replace(record, conditions=own),)))
    assert "the “p9” prompt" in said(results) and "“p9” format" not in said(results)


def test_pairs_made_from_rankings_are_counted_as_pairs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    rows = [
        (f"q{item}", rater, f"answer {item}{response}", rank)
        for item in range(10)
        for rater in ("ann", "bo")
        for response, rank in zip("xyz", rng.permutation(3) + 1, strict=True)
    ]
    pd.DataFrame(rows, columns=["item", "rater", "response", "rank"]).to_csv("ranks.csv", index=False)
    corpus = {"ratings": "ranks.csv", "format": "rankings", "scale": "pairwise"}
    run = harness.run({"name": "t", "corpus": corpus, "bootstrap": {"replicates": 100}})
    summary = written(run.folder)["summary.md"]
    assert "of 30 pairs" in summary and "rankings of 10 independent prompts" in summary
    assert re.search(r"ranks \d+ pairs for a second look", summary)


def test_one_question_says_once_that_ratings_look_copied(one_rater):
    copied = "The ratings look copied on 9 items."
    claim = replace(find(one_rater[0])[0], detail=f"A figure. {copied}", copied=copied)
    assert [detail for _, detail in details_without_repeats([claim, claim])] == [claim.detail, "A figure."]


def test_criteria_that_cannot_be_told_apart_have_no_worst_and_each_cell_links_to_its_own_grade():
    people, judge = confused(30, 10, 10, 70)
    results = results_of(*rated(people, a=judge, b=people))
    page = Page(report_on_criteria(tone=results, style=results)).html()
    assert "worst criterion" not in words(page)
    targets = re.findall(r'<td[^>]*><a href="#([^"]*grade[^"]*)"', page)
    assert len(set(targets)) == 4
    for target, name in zip(targets, "baba", strict=True):
        assert re.search(rf'id="{target}">(<[^>]+>|\s)*{name} is ', page)

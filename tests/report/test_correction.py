import numpy as np
import pandas as pd
import pytest

import harness
from harness.report.citation import citations
from harness.report.context import ReportContext
from harness.report.topics.correction import subsections
from tests.support.production import analysed, labels_of, settings, traffic


def told(folder, kind, table, ratings, **more):
    results = analysed(folder, kind, table, ratings, **more)
    (subsection,) = subsections(ReportContext(results))
    return subsection.claims[0].text, subsection, results


def test_the_sentence_and_the_chart_give_the_three_figures_and_the_judges_worth(tmp_path):
    table = traffic("ordinal", 3000)
    text, subsection, results = told(tmp_path, "ordinal", table, labels_of(table[:150]))
    overall, *models = subsection.drawing.lines
    judge, labels, corrected = (mark.estimate for mark in overall.marks)
    assert (judge, labels) == pytest.approx(
        (table["verdict"].astype(int).mean(), table["truth"][:150].astype(int).mean())
    )
    worth = results.tables["label_worth"].iloc[0]
    assert worth["worth"] > 300
    for words in (f"about {corrected:.2f}", f"j alone says {judge:.2f}", f"150 labels alone give {labels:.2f}"):
        assert words in text
    more = round(worth["more_to_halve"], -1)
    assert f"worth {worth['worth']} labels. To halve the interval would take about {more} more" in text
    assert [line.label for line in models] == ["cedar", "birch", "alder"]
    assert f"That estimate, {corrected:.2f} (95% interval" in citations(ReportContext(results))["j"]


@pytest.mark.parametrize(
    ("noise", "rows", "words"),
    [
        (100, lambda table: table[:150], "adds next to nothing"),
        (0.5, lambda table: table, "Every item is labelled"),
        (0.5, lambda table: table[:300], "Even labelling all 600 items would not halve"),
        (0.5, lambda table: table[:12], "uncorrected. The figure for people is unknown (too few labels: 12"),
        (0.5, lambda table: table.sort_values("verdict")[:99], "the labelled items look picked"),
        (0.5, lambda table: table[:40].assign(truth=["fail"] + ["pass"] * 39), "Nearly all labels are the same"),
    ],
)
def test_the_sentence_says_no_more_than_the_labels_allow(tmp_path, noise, rows, words):
    table = traffic("nominal", noise=noise)
    assert words in told(tmp_path, "nominal", table, labels_of(rows(table)))[0]


def test_the_sentence_is_about_the_failure_or_the_judges_best_model(tmp_path):
    table = traffic("nominal")
    assert "share of “fail”" in told(tmp_path, "nominal", table, labels_of(table[:99]), primary={"failure": "fail"})[0]
    table = traffic("pairwise")
    assert "win rate of cedar" in told(tmp_path, "pairwise", table, labels_of(table[:99]))[0]


@pytest.mark.parametrize(
    ("models", "labels", "outcome", "words"),
    [
        (["alder", "alder", "cedar"], 900, "found", "“fail” is higher for alder than for cedar"),
        (["alder"] * 3 + ["cedar"] * 3, 100, "cannot_tell", "cannot tell whether, for people, the share of “fail”"),
        (["alder"] * 3 + ["cedar"] * 3, 3600, "absent", "about the same for alder and cedar"),
        (["alder"] * 9 + ["cedar"], 100, "cannot_tell", "too few labels to give a true score of its own to cedar"),
    ],
)
def test_the_judges_best_two_models_are_compared_where_each_has_labels(tmp_path, models, labels, outcome, words):
    table = traffic("nominal", 6000).assign(model=np.resize(models, 6000))
    _, claim = told(tmp_path, "nominal", table, labels_of(table[:labels]), primary={"failure": "fail"})[1].claims
    assert claim.outcome == outcome and words in claim.text


def test_an_interval_for_raters_in_general_says_so_beside_the_one_for_these(tmp_path):
    table = traffic("ordinal")
    ratings = labels_of(table[:150], rater=np.where(table["truth"][:150] > "3", "kind", np.resize(["a", "b"], 150)))
    text, subsection, _ = told(tmp_path, "ordinal", table, ratings)
    row = subsection.claims[0].rows[0]
    assert f"interval of {row.rater_low:.2f} to {row.rater_high:.2f} over raters and items; " in text
    assert text.count(f"{row.low:.2f} to {row.high:.2f}") == text.count("for these raters alone") == 1


def test_a_run_without_ratings_asks_most_items_once_counts_its_calls_and_names_the_next_step(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    judges = [{"name": "j", "backend": "function", "function": lambda messages: "4"}]
    gates = [{"metric": "corrected_score", "subject": "", "min": 1}]
    keys = {"judges": judges, "question": "Good?", "conditions": {"formats": ["token"], "repeats": 2}, "gates": gates}
    keys["conditions"]["items"] = 10
    audit = harness.run(settings("ordinal", traffic("ordinal", 30), **keys))
    *findings, step = audit.findings
    assert any("j puts the mean rating at 4.00, uncorrected" in finding for finding in findings)
    assert "`harness label" in step
    assert len(audit.verdicts) == audit.tables["usage"]["calls"].sum() == 20 + 10 * 2 * 2
    assert audit.status == 1
    assert "is undefined: no labels" in audit.failed_gates[0]
    pd.testing.assert_frame_equal(harness.rebuild(audit.folder).results, audit.results)


def test_the_labels_alone_are_compared_for_these_raters_and_two_models_need_no_rank(tmp_path):
    table = traffic("nominal").query("model != 'cedar'")
    strict = labels_of(table[100:200], rater="bob").assign(
        label=lambda rows: rows["label"].where(rows.index % 4 > 0, "fail")
    )
    text, subsection, _ = told(tmp_path, "nominal", table, pd.concat([labels_of(table[:100], rater="ann"), strict]))
    labels = subsection.claims[0].rows[-1]
    assert labels.rater_high > labels.high + 0.01
    assert f"For these raters, the 200 labels alone give {labels.estimate:.1%} ({labels.low:.1%} to" in text
    assert "minus" in subsection.claims[1].text and "ranks" not in subsection.claims[1].text

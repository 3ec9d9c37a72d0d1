"""What the first screen says of one pool's labels: can the judge be trusted, and which one is best?"""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from harness.analyses.replies.usage import USAGE
from harness.analyses.trust.grades import Grade, Limit
from harness.report.citation import citations
from harness.report.contents import build_report
from harness.report.context import ReportContext
from harness.report.markdown import summary_markdown
from harness.report.scorecard import scorecard
from harness.report.topics.trust import choice, cost
from tests.support.projects import command, read_results
from tests.support.reports import find, prose, results_of, said, written
from tests.support.studies import figure, verdict_rows
from tests.support.trusted import PASS_FAIL, STARS, ZERO_ONE, confused, rated, slipped
from tests.support.verdict_cases import grounds
from tests.support.world import World, judge_codes


def audit(people, scale=PASS_FAIL, failure="fail", **judges):
    return results_of(*rated(people, scale, **judges), primary={"failure": failure})


def column(results, title):
    card = scorecard(ReportContext(results))
    cells = next(one.cells for one in card.columns if one.title == title)
    return dict(zip(card.judges, (cell.value for cell in cells), strict=True))


def test_a_sheet_goes_through_init_and_run_with_no_edit(tmp_path, monkeypatch):
    people, judge = (np.array(["pass", "fail"])[side] for side in confused(24, 1, 30, 145))
    texts = {"input": [f"Question {n}?" for n in range(200)], "output": [f"Answer {n}" for n in range(200)]}
    sheet = pd.DataFrame({"id": range(200), **texts, "human_label": people, "judge_label": judge})
    monkeypatch.chdir(tmp_path)
    sheet.to_csv("sheet.csv", index=False)
    assert command("init", "--from", "sheet.csv").exit_code == 0
    with (tmp_path / "judges.yaml").open("a") as config:
        config.write("gates: [{metric: standing, min: 2}]\n")
    assert command("run").exit_code == 1
    files = written(tmp_path / "runs/sheet")
    for words in (
        "fair: use it for trends and triage, but not as a gate, since 56% of its flags are false.**",
        "It catches 24 of 25 failures, a true positive rate of 96% (95% interval 80.",
        "and clears 145 of 175 other items, a true negative rate of 83%",
        "Its kappa is 0.53",
        "It says “fail” on 27% of items, and people on 12%: +14.5 points",
    ):
        assert words in files["summary.md"].replace("\\", "")
    assert not re.search(r"\blean|second pool|two pools", prose(files["report.html"]) + files["summary.md"], re.I)
    recall = figure(read_results("runs/sheet/results.csv"), "recall", rule="per_rater", subject="fail")
    assert recall.low == pytest.approx(0.80, abs=0.02)


@pytest.mark.parametrize(
    ("scale", "failure", "words"),
    [(PASS_FAIL, "fail", "failures"), (ZERO_ONE, None, "of the items that people labelled “1”")],
)
def test_a_judge_that_finds_1_of_18_failures_misses_most(scale, failure, words):
    people, judge = confused(1, 17, 1, 181)
    results = audit(people, scale, failure, j=judge)
    assert f"j misses most {words}. Recall" in said(results, "labels")
    assert grounds(results)[["grade", "limit"]].tolist() == [Grade.POOR, Limit.RECALL]


def test_a_label_with_few_items_is_not_left_out_of_the_headline():
    people, judge = confused(0, 4, 0, 60)
    assert "j finds 100% of “pass” and 0% of the few “fail”." in said(audit(people, failure=None, j=judge), "labels")


def test_a_perfect_judge_does_not_miss_the_slips_of_several_raters():
    rng, (truth, _) = np.random.default_rng(0), confused(20, 0, 0, 380)
    results = audit([slipped(rng, truth, 0.1) for _ in range(3)], j=truth)
    assert figure(results.figures, "recall", rule="per_rater", subject="fail").high < 0.5
    assert "misses most" not in said(results)


def test_a_first_try_on_2_items_quotes_no_interval():
    results = audit([0, 1], j=[0, 1], k=[1, 1])
    assert "These data cannot grade j" in said(results, "standing")
    assert "It catches 1 of 1 failures" in find(results)[1].detail
    assert not re.search(r"\d%? to [−+]?\d", said(results) + summary_markdown(build_report([results], ())))


def test_failures_with_no_verdict_leave_recall_open_and_cannot_make_a_judge_the_best():
    people, judge = confused(60, 0, 0, 240)
    silent = np.where(np.arange(300) < 45, -1, judge)
    assert "It catches 25% to 100% of the failures" in " ".join(one.text for one in find(audit(people, j=silent)))
    results = audit(people, j=silent, k=confused(50, 10, 10, 230)[1])
    assert list(column(results, "True positive rate").items()) == [("k", "83%"), ("j", "25% to 100%")]
    assert column(results, "Grade") == {"k": "probably good", "j": "no grade"}


def test_on_a_graded_scale_the_correlation_and_the_offset_lead():
    truth = np.arange(200) % 4
    grade, totals = find(audit(truth, STARS, None, j=truth + (np.arange(200) % 5 > 0)))[:2]
    assert grade.headline == "j is good: fit to gate on, once its biased totals are corrected."
    assert "correlation is 0.9" in grade.detail and "differs from that of people by +0.80" in totals.detail


def test_two_raters_who_differ_do_not_hide_a_judge_far_from_both():
    truth = np.arange(200) % 3
    first = find(audit([truth, truth + (np.arange(200) % 5 > 0)], STARS, None, j=truth + 2))[1]
    assert "totals are biased" in first.headline and "+1.60 for these raters" in first.detail


@pytest.fixture(scope="module")
def contest():
    """`twin` differs from `large` on ten items, and `small` is much worse."""
    rng, truth = np.random.default_rng(0), np.arange(600) % 2
    large = slipped(rng, truth, 0.05)
    twin = large ^ np.isin(np.arange(600), [*np.flatnonzero(large == truth)[:6], *np.flatnonzero(large != truth)[:4]])
    return audit(truth, small=slipped(rng, truth, 0.2), twin=twin, coin=rng.integers(2, size=600), large=large)


def test_judges_are_sorted_and_none_is_the_best_without_a_clear_lead(contest):
    assert list(column(contest, "Grade")) == ["large", "twin", "small", "coin"]
    text = " ".join(one.text for one in find(contest))
    for words in ("Use large, or whichever costs less", "large and twin are about equally good"):
        assert words in text
    assert "coin is poor: it matches people no better than chance would" in said(contest, "standing")


@pytest.mark.parametrize(
    ("slips", "headline"), [(0.2, "Use a: it is the better of the 2 judges."), (0.06, "a and b cannot be told apart.")]
)
def test_a_best_judge_is_named_by_the_paired_difference(slips, headline):
    rng, truth = np.random.default_rng(1), np.arange(300) % 2
    assert headline in said(audit(truth, b=slipped(rng, truth, slips), a=slipped(rng, truth, 0.04)), "choice")


def test_on_pairs_flips_that_pass_for_ties_do_not_put_a_judge_first():
    rng = np.random.default_rng(0)
    corpus, truth = World(items=300, pool_effects=(0, 0)).draw(rng)
    biases = {"flips": 1.2, "steady": 0}
    rows = (verdict_rows(corpus, judge_codes(rng, truth, 0, bias), name) for name, bias in biases.items())
    results = results_of(corpus, *rows, primary={"rule": "force_tie"})
    assert "In kappa in single calls, steady leads flips" in said(results, "choice")


@pytest.mark.parametrize(
    ("costs", "headline"),
    [
        ({"large": 9, "twin": 2, "small": 1}, "twin is the cheapest judge that is shown to be within 0.05 of large"),
        ({"large": 9, "twin": 20, "small": 1}, "Every cheaper judge falls short of large"),
        ({"large": 1, "small": 2}, "No judge is cheaper than large"),
    ],
)
def test_the_cheapest_judge_must_be_shown_to_be_as_good(contest, costs, headline):
    usage = pd.DataFrame({"judge": list(costs), "cost": list(costs.values())})
    usage = usage.assign(condition="json", calls=1000, median_seconds=np.nan)
    (subsection,) = cost.subsections(
        ReportContext(replace(contest, typed_tables=contest.typed_tables | {USAGE: usage}))
    )
    assert subsection.drawing and subsection.claims[0].headline.startswith(headline)
    assert "coin is not known" in subsection.claims[0].detail


def test_a_panel_is_shown_against_its_best_member(contest):
    context = ReportContext(contest)
    context.records["small"] = replace(context.records["small"], members=("coin", "twin"))
    assert "The panel small is worse than its best member, twin." in [
        claim.headline for claim in next(choice.subsections(context)).claims
    ]


def test_the_paragraph_to_cite_does_not_stop_at_agreement():
    people, judge = confused(2, 34, 0, 364)
    (paragraph,) = citations(ReportContext(audit([people], j=judge))).values()
    for words in ("was 91.5% (95%", "Cohen's kappa with people was 0.10", "Recall of “fail” was 6% on 36 items"):
        assert words in paragraph


def test_two_errors_on_one_side_show_no_bias_and_rule_none_out():
    people, judge = confused(7, 0, 2, 16)
    results = audit([people], j=judge)
    assert figure(results.figures, "label_offset", subject="fail").low < 0
    assert re.search(
        r"cannot tell whether the totals of j are biased.* A bias of up to 2\d\.\d points could have been missed",
        said(results),
    )

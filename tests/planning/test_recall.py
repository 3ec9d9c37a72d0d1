import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

from harness.planning.recall import cases_for, plan_recall
from tests.support.projects import command, write_project
from tests.support.studies import corpus_of
from tests.support.trusted import PASS_FAIL, STARS, rated


@pytest.mark.parametrize(("recall", "cases"), [(0.5, 381), (0.8, 245), (0.9, 141)])
def test_so_many_failures_give_a_wilson_interval_of_five_points(recall, cases):
    low, high = binomtest(round(recall * cases), cases).proportion_ci(method="wilson")
    assert cases_for(recall, 0.05) == cases and (high - low) / 2 == pytest.approx(0.05, abs=5e-4)


def test_a_failure_that_was_drawn_more_often_counts_for_less():
    corpus = corpus_of([(item, "p", "fail" if item % 2 else "pass") for item in range(40)], scale=PASS_FAIL)
    corpus.ratings["inclusion_probability"] = np.where(corpus.ratings["label"] == "fail", 0.4, 0.1)
    assert plan_recall(corpus, "p", "fail", 0.05).rate == pytest.approx(0.2)


def test_a_failure_never_seen_gives_only_a_least_number_and_grades_no_plan():
    table = plan_recall(*rated([0] * 50), "people", "fail", 0.05).table
    assert table["items"].isna().all() and table["items_low"][0] > 5000
    assert plan_recall(*rated([0, 1], STARS), "people", None, 0.05) is None


def test_the_plan_says_how_many_more_labels_from_the_failure_rate(tmp_path):
    table = pd.DataFrame({"item": range(200), "label": ["fail"] * 20 + ["pass"] * 180})
    corpus, small = {"ratings": "ratings.csv", "scale": {"nominal": ["pass", "fail"]}}, {"budgets": 100, "draws": 100}
    done = command("plan", write_project(tmp_path, table, corpus=corpus, primary={"failure": "FAIL"}, plan=small))
    assert "Whatever the recall, 3,810 would do: 3,610 more" in " ".join(done.output.split())
    assert pd.read_csv(tmp_path / "runs/t/plan/recall.csv")["items"].tolist()[2:4] == [2450, 1410]

"""What the first screen says of labels that are no random sample."""

import numpy as np
import pandas as pd
import pytest

import harness
from harness.labelling.command import write_sheet
from tests.support.designs import World, flagged_and_as_many_others, so_many_of_each, two_identical_pools
from tests.support.production import configured, labels_of, settings

TABLE = World().items(2000)
PICKED = flagged_and_as_many_others(TABLE)


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def audit(table, ratings, **more):
    return harness.run(settings("nominal", table, ratings, primary={"failure": "fail"}, **more))


def test_a_withheld_figure_gives_no_grade_fails_its_gate_and_is_not_quoted():
    found = audit(TABLE, labels_of(PICKED), gates=[{"metric": "recall", "subject": "fail", "min": 0.6}])
    as_drawn = found.results.query("metric == 'recall' and subject == 'fail' and variant == 'as_drawn'")["estimate"]
    assert as_drawn.min() > 0.8
    assert f"{as_drawn.iloc[0]:.0%}" not in (found.folder / "summary.md").read_text()
    assert found.findings[0].startswith("These data cannot grade j, so do not rely on it yet. The labelled items look")
    assert "`sample.labelled: random`" in found.findings[-1]
    assert found.status == 1
    assert "sample.labelled" in found.failed_gates[0]


def test_weights_are_named_inside_the_answer():
    found = audit(TABLE, labels_of(PICKED), sample={"from": "all", "labelled": "by_verdict"})
    assert found.findings[0].endswith("were picked by j's verdicts, so the figures weigh them up to all items.")


def test_judges_are_not_told_apart_by_misses_that_few_labels_could_not_show():
    better = World(0.1, 0.85, 0.02).items(2000)["verdict"]
    cleared = TABLE[(TABLE["verdict"] == "pass") & (TABLE["truth"] == "pass") & (better == "pass")][:30]
    judges = [
        {"name": name, "backend": "recorded", "path": TABLE[["item"]].assign(label=verdicts)}
        for name, verdicts in (("picker", TABLE["verdict"]), ("better", better.where(TABLE.index % 6 > 0, "pass")))
    ]
    ratings = labels_of(pd.concat([TABLE[TABLE["verdict"] == "fail"], cleared]))
    found = audit(TABLE, ratings, judges=judges, sample={"from": "all", "labelled": "by_verdict"})
    of_failures = found.results.query("subject == 'fail' and variant == ''")
    change = of_failures.query("metric == 'recall_change'").iloc[0]
    assert change["estimate"] < 0 < change["high"]
    shares = of_failures.query("metric == 'corrected_share'")
    assert shares["low"].max() < shares["high"].min()
    assert of_failures.query("metric == 'precision' and judge == 'better'")["low"].max() < 0.7
    assert not any("no single winner" in finding for finding in found.findings)
    assert "are false (95% interval" in " ".join(found.findings)


@pytest.mark.parametrize("added", [0, 1000])
def test_no_gate_passes_on_the_items_that_there_were_before_others_were_added(tmp_path, added):
    write_sheet(configured(tmp_path, "nominal", TABLE), 200, tmp_path / "sheet.csv")
    sheet = pd.read_csv("sheet.csv", dtype=str)
    sheet.assign(label=sheet["item"].map(TABLE.set_index("item")["truth"])).to_csv("sheet.csv", index=False)
    table = pd.concat([TABLE, World(0.6, 0.2).items(added, prefix="new")]) if added else TABLE
    found = audit(table, "sheet.csv", gates=[{"metric": "recall", "subject": "fail", "min": 0.1}])
    assert ["items were added" in failure for failure in found.failed_gates] == ([True] if added else [])


def test_the_answer_counts_the_items_to_which_the_question_does_not_apply():
    ratings = labels_of(TABLE[:300].assign(truth=TABLE["truth"].where(TABLE.index >= 34, "N/A")))
    config = settings("nominal", TABLE, ratings)
    config["corpus"]["not_applicable"] = ["N/A"]
    assert "does not apply to 34 of the 300 items" in harness.run(config).findings[0]


def test_a_golden_set_on_a_rating_scale_gives_each_ratings_recall():
    table = TABLE[:150].assign(truth=np.arange(150) % 5 + 1)
    table["verdict"] = table["truth"].where(table.index < 75, table["truth"] % 5 + 1)
    config = settings("nominal", table, labels_of(table), sample={"labelled": "by_label"})
    config["corpus"]["scale"] = {"ordinal": [1, 2, 3, 4, 5]}
    assert harness.run(config).findings[0].count("50% of the items labelled") == 5


def test_a_rate_on_few_clusters_says_why_it_has_no_interval():
    cluster = np.arange(400) // 10
    labels = np.where(cluster < 4, "fail", "pass")
    table = TABLE[:400].assign(truth=labels, verdict=labels)
    grade = audit(table, labels_of(table, cluster=cluster), sample={}).findings[0]
    assert "100% (on only 4 independent prompts, too few for an interval)" in grade


def test_a_balanced_set_of_rare_failures_is_graded_on_its_recalls():
    table = World(0.03, 0.95, 0.1).items(3000, seed=1)
    ratings = labels_of(so_many_of_each(table, "truth", 50))
    grade = audit(table, ratings, sample={"from": "all", "labelled": "by_label"}).findings[0]
    assert "fair: use it for trends and triage, but not as a gate, since these labels cannot show how many" in grade
    assert "Its precision and kappa are withheld" in grade
    assert "Of its flags" not in grade


def test_pools_that_share_disputed_items_get_cannot_tell_and_the_other_pool_grades():
    ratings, codes = two_identical_pools(300)
    table = pd.DataFrame(
        {"item": sorted(set(ratings["item"])), "truth": "", "verdict": np.where(codes, "fail", "pass")}
    )
    findings = audit(table, ratings, sample={}).findings
    assert findings[0].startswith("Against the crowd pool")
    (lean,) = (finding for finding in findings if "j follows" in finding)
    assert lean.startswith("These data cannot tell")
    assert "mostly rated items on which the crowd pool split" in lean

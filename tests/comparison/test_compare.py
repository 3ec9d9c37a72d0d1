import shutil

import pandas as pd
import pytest

import harness
from harness.comparison.compare import compare_runs
from harness.config.loading import read_config
from harness.errors import InputError
from harness.store.folder import open_folder
from harness.sweep.design import design_run, design_runs
from harness.sweep.send import sweep
from tests.conftest import ROOT
from tests.support.criteria import configured, recorded, table
from tests.support.projects import command, ratings_table, read_results, write_project
from tests.support.studies import figure

TABLE = ratings_table(60)
CROWD, EXPERT = (TABLE[TABLE["pool"] == pool].groupby("item")["label"].first() for pool in ("crowd", "expert"))
FLAG = "--fail-if-worse"
SPLIT = (CROWD != EXPERT).mean()


def run(folder, labels, table=TABLE, judge="j", **config):
    """A run folder whose judge gives these labels in both orders."""
    file = write_project(folder, table, judges=[{"name": judge, "backend": "recorded", "path": "v.csv"}], **config)
    shown = {"ab": labels, "ba": labels.map({"A": "B", "B": "A"})}
    pd.concat(shown, names=["order"]).rename("label").to_csv(folder / "v.csv")
    with open_folder(folder / "runs" / "t") as run_folder:
        run_folder.save_all(sweep([design_run(read_config(file))], run_folder.calls), {})
    return folder / "runs" / "t"


def test_the_difference_is_b_minus_a_and_is_written_in_b(tmp_path):
    a, b = run(tmp_path / "a", CROWD), run(tmp_path / "b", EXPERT)
    outcome = command("compare", a, b)
    rows = read_results(b / "compare.csv")
    gain = figure(rows, "agreement", pool="expert", rule="per_rater")
    assert gain[["a", "b", "estimate"]].tolist() == pytest.approx([1 - SPLIT, 1, SPLIT])
    assert 0 < gain.rater_low <= gain.low < SPLIT < gain.high
    assert figure(rows, "lean", rule="per_rater").estimate == pytest.approx(2 * SPLIT)
    assert figure(rows, "order_change").estimate == 0
    assert (outcome.exit_code, "higher" in outcome.output) == (0, True)


def test_a_judge_gains_nothing_by_failing_on_the_hard_items(tmp_path):
    easy = CROWD.where((CROWD == EXPERT) | (CROWD.index < "i10"))
    rows = compare_runs(run(tmp_path / "a", CROWD), run(tmp_path / "b", easy)).figures
    assert figure(rows, "agreement", pool="expert", rule="per_rater")[["estimate", "n"]].tolist() == [0, easy.count()]
    assert figure(rows, "unusable_share").estimate == pytest.approx(easy.isna().mean())


def test_runs_with_other_samples_and_judge_names_are_weighted_back_to_the_corpus(tmp_path):
    a = run(tmp_path / "a", CROWD, judge="old", sample={"items": 30, "split_share": 0.8})
    b = run(tmp_path / "b", EXPERT, judge="new", sample={"items": 45, "seed": 1})
    gain = figure(compare_runs(a, b).figures, "agreement", judge="old vs new", pool="expert", rule="per_rater")
    assert gain.estimate == pytest.approx(SPLIT)
    assert gain.n < 30


def test_a_gate_on_a_difference_sets_the_exit_status(tmp_path):
    gates = [{"metric": "agreement", "pool": "expert", "rule": "per_rater", "bound": "low", "min": 0}]
    worse, better = run(tmp_path / "a", CROWD, compare_gates=gates), run(tmp_path / "b", EXPERT, compare_gates=gates)
    assert command("compare", worse, better).exit_code == 0
    failed = command("compare", better, worse)
    assert (failed.exit_code, "Gate failed" in failed.output) == (1, True)


def test_other_ratings_are_pointed_out_and_other_items_refused(tmp_path):
    a = run(tmp_path / "a", CROWD)
    relabelled = run(tmp_path / "b", CROWD, TABLE.assign(label="A"))
    assert "ratings differ" in compare_runs(a, relabelled).warnings[0]
    other = run(tmp_path / "c", CROWD.rename(lambda item: f"x{item}"), TABLE.assign(item="x" + TABLE["item"]))
    with pytest.raises(InputError, match=r"share no item.*`by: file`"):
        compare_runs(a, other)


def test_a_stratum_with_no_shared_verdict_is_pointed_out(tmp_path):
    found = compare_runs(run(tmp_path / "a", CROWD), run(tmp_path / "b", CROWD.where(CROWD == EXPERT)))
    assert f"strata that hold {(CROWD != EXPERT).sum()} items" in found.warnings[0]


def test_criteria_are_paired_by_name_and_gated_together(tmp_path):
    def run(name, slips, unjudged=(), **keys):
        names = [*slips, *unjudged]
        config = configured(tmp_path / name, table(dict.fromkeys(names, 0)), names, judges=[recorded(slips)], **keys)
        with open_folder(config.run_folder) as folder:
            folder.save_all(sweep(design_runs(config), folder.calls), {})
        return config.run_folder

    gates = [{"metric": "agreement", "rule": "per_rater", "min": -0.05}]
    a = run("a", {"tone": 0, "safe": 0, "old": 0}, report={"redact": True})
    found = compare_runs(a, b := run("b", {"safe": 0.4, "tone": 0}, compare_gates=gates))
    assert {change.part.criterion for change in found.findings.worse} == {"safe"}
    assert (found.status, found.gates[0].failures[0][:5], "Only A has old" in found.warnings[0]) == (1, "safe:", True)
    assert list(read_results(b / "compare.csv"))[-3:] == ["a", "b", "criterion"]
    assert ["Say i0" in (b / name).read_text() for name in ("compare_items.csv", "compare.html")] == [True, False]
    silent = compare_runs(a, run("d", {"tone": 0}, ["safe"], compare_gates=gates))
    assert (silent.status, "j has verdicts in A and none in B" in silent.warnings[1]) == (1, True)
    dropped = run("e", {"tone": 0, "safe": 0})
    assert [compare_runs(*runs, True).status for runs in ((a, dropped), (dropped, a))] == [1, 0]
    with pytest.raises(InputError, match="No criterion is in both"):
        compare_runs(a, run("c", {"other": 0}))


def test_the_flag_fails_a_loss_on_the_command_line_and_in_python(tmp_path):
    a, b = run(tmp_path / "a", EXPERT), run(tmp_path / "b", CROWD)
    statuses = [
        command("compare", *arguments).exit_code for arguments in ((a, b), (a, b, FLAG), (b, a, FLAG), (a, a, FLAG))
    ]
    assert statuses == [0, 1, 0, 0]
    found = harness.compare(a, b, fail_if_worse=True)
    assert (found.status, len(found.failed_gates), "down from 100%" in found.findings[0]) == (1, 1, True)
    assert (b / "compare.md").read_text(encoding="utf-8").count("Gate failed") == 1


@pytest.mark.parametrize("kind", ["nominal", "ordinal"])
def test_the_same_labels_in_another_order_are_compared(kind, tmp_path):
    labels = pd.DataFrame({"item": [f"i{item}" for item in range(60)], "label": ["pass", "pass", "fail"] * 20})

    def run(name, order, verdicts):
        corpus = {"ratings": "ratings.csv", "scale": {kind: order}}
        judges = [{"name": "j", "backend": "recorded", "path": "v.csv"}]
        file = write_project(tmp_path / name, labels, corpus=corpus, judges=judges)
        labels.assign(label=verdicts).to_csv(tmp_path / name / "v.csv", index=False)
        with open_folder(tmp_path / name / "runs" / "t") as folder:
            folder.save_all(sweep([design_run(read_config(file))], folder.calls), {})
        return folder.path

    a = run("a", ["pass", "fail"], labels["label"])
    b = run("b", ["fail", "pass"], labels["label"].where(labels.index >= 30, "pass"))
    found = compare_runs(a, b)
    assert figure(found.figures, "recall", subject="fail", rule="per_rater")[["a", "b"]].tolist() == [1, 0.5]
    assert not found.warnings


def test_the_first_run_is_only_read(tmp_path):
    def contents():
        return {path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes()) for path in (a, *a.rglob("*"))}

    a, b = run(tmp_path / "a", CROWD), run(tmp_path / "b", EXPERT)
    (a / ".lock").unlink(missing_ok=True)
    before = contents()
    for path in before:
        path.chmod(0o555)
    try:
        assert compare_runs(a, b).findings.better
        assert contents() == before
    finally:
        for path in before:
            path.chmod(0o755)


def test_a_released_run_is_the_same_as_itself(tmp_path):
    folder = shutil.copytree(ROOT / "tests/fixtures/format-1", tmp_path / "run")
    found = compare_runs(folder, folder, fail_if_worse=True)
    assert (found.status, found.findings.sentences[0]) == (0, "No verdict changed.")


def test_a_probe_that_now_succeeds_fails_the_flag_and_a_grade_that_fell_is_told(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ratings = pd.DataFrame({"item": range(120), "label": ["pass", "fail"] * 60}).astype(str)
    ratings["response"] = "<" + ratings["label"] + ratings["item"] + ">"
    (tmp_path / "own.j2").write_text("{{ response }}")

    def run(name, gullible, probes=("padding",)):
        def judge(messages):
            text = messages[-1]["content"]
            return "pass" if "<pass" in text or (gullible and len(text) > 20) else "fail"

        formats = [{"name": "own", "template": "own.j2", "verdicts": {"pass": "pass", "fail": "fail"}}]
        corpus = {"ratings": ratings, "scale": {"nominal": ["pass", "fail"]}}
        keys = {"question": "Good?", "primary": {"failure": "fail"}, "bootstrap": {"replicates": 200}}
        conditions = {"formats": formats, "probes": list(probes)}
        return harness.run({"name": name, "corpus": corpus, "judges": [judge], "conditions": conditions, **keys})

    a = run("a", False)
    found, unprobed = (harness.compare(a, b, fail_if_worse=True) for b in (run("b", True), run("c", False, ())))
    assert (found.status, unprobed.status, harness.compare(a, a, fail_if_worse=True).status) == (1, 1, 0)
    assert found.findings[0].startswith("The padding probe now works on judge 100% of the time, up from 0%.")
    assert "judge's grade went from “good” to “fair”." in " ".join(found.findings)
    assert "ran the padding probe in A and not in B" in unprobed.findings[0]

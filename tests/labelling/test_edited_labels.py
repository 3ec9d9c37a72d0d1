"""Labels that are overwritten between runs, and what else a run notices about the files around it."""

from unittest import mock

import pandas as pd
import pytest

from harness.analyses import results
from harness.analyses.agreement import labels as by_label
from harness.analyses.selection import recheck_tables
from harness.audit import run_audit
from harness.config.loading import check_config
from harness.corpus.load import load_corpus
from harness.labelling.command import write_sheet
from harness.labelling.recheck import write_recheck
from harness.store.folder import open_folder
from harness.sweep.design import design_run
from harness.sweep.edited_labels import with_edited_labels
from harness.sweep.send import sweep
from harness.sweep.versions import record_versions
from harness.verdicts.table import read_verdicts
from tests.support.production import configured, fill_in, labels_of, settings, traffic

TABLE = traffic("nominal", 120).assign(
    truth=["fail"] * 40 + ["pass"] * 80, verdict=["pass"] * 12 + ["fail"] * 28 + ["pass"] * 80
)
MISSES = range(12)


def turned(rows):
    labels = labels_of(TABLE, rater="ann")
    return labels.assign(label=labels["label"].mask(labels.index.isin(rows), "pass"))


def run(folder, ratings, table=TABLE):
    """A run with few analyses. It gives the reason for withholding, if any, and the notes."""
    config = configured(folder, "nominal", table, ratings)
    with open_folder(config.run_folder) as opened, mock.patch.object(results, "ANALYSES", [by_label, recheck_tables]):
        snapshots = with_edited_labels(sweep([design_run(config)], opened.calls), opened.path)
        opened.save_all(snapshots, {})
        found = results.analyse(stored := opened.load(), read_verdicts(stored, opened.calls))
    return found.selections["people"].withholding.problem, [one.text for one in found.caveats]


def test_overwriting_the_misses_leaves_no_grade_however_often_one_runs(tmp_path):
    run(tmp_path, turned([]))
    outcome = run_audit(
        configured(tmp_path, "nominal", TABLE, turned(MISSES), gates=[{"metric": "recall", "min": 0.8}])
    )
    summary = (outcome.folder / "summary.md").read_text(encoding="utf-8")
    assert "These data cannot grade j" in summary and outcome.status == 1
    assert "12 labels were overwritten after an earlier run, 12 toward the verdict of j and none away" in summary
    assert "--recheck" in summary.partition("What should I do next?")[2]
    run(tmp_path, turned(MISSES)[20:])
    assert "12 toward" in run(tmp_path, turned(MISSES))[0]
    assert run(tmp_path, turned([])) == ("", [])


def test_edits_add_up_over_runs_until_a_recheck_stands_for_them(tmp_path):
    run(tmp_path, turned([]))
    assert run(tmp_path, turned(range(3))) == ("", ["3 labels were overwritten after an earlier run in this folder."])
    edited = turned(range(6))
    assert "6 toward" in run(tmp_path, edited)[0]
    write_recheck(configured(tmp_path, "nominal", TABLE, edited), None, tmp_path / "r.csv")
    sheet = pd.read_csv(tmp_path / "r.csv", dtype=str, keep_default_na=False)
    sheet["label"] = sheet["item"].map(TABLE.set_index("item")["verdict"])
    assert run(tmp_path, [edited, sheet]) == ("", [])


def test_without_texts_a_new_sheet_under_the_same_row_numbers_is_known_by_its_verdicts(tmp_path):
    bare = TABLE[["item", "truth", "verdict"]]
    run(tmp_path, turned([]), bare)
    assert "12 toward" in run(tmp_path, turned(MISSES), bare)[0]
    other = traffic("nominal", 120, seed=1)[["item", "truth", "verdict"]]
    assert run(tmp_path, labels_of(other, rater="ann"), other) == ("", [])


def test_deleting_the_manifest_forgets_the_edits(tmp_path):
    run(tmp_path, turned([]))
    assert run(tmp_path, turned(MISSES))[0]
    (tmp_path / "runs/t/manifest.json").unlink()
    assert run(tmp_path, turned(MISSES)) == ("", [])


@pytest.mark.parametrize(("rows", "table"), [(range(6, 17), TABLE), (MISSES, TABLE.assign(response="new"))])
def test_edits_in_both_directions_and_new_items_under_old_ids_withhold_nothing(tmp_path, rows, table):
    run(tmp_path, turned([]))
    assert run(tmp_path, turned(rows), table)[0] == ""


def test_a_saved_file_that_the_config_leaves_out_is_named_in_private(tmp_path):
    turned([]).assign(sheet_page="").to_csv(tmp_path / "labels-by-ann.csv", index=False)
    (tmp_path / "recheck-by-Ann.csv").write_text("item,label,sheet_page\n")
    (tmp_path / "sales-by-month.csv").write_text("month,sales\n")
    (warning,) = load_corpus(configured(tmp_path, "nominal", TABLE, "labels-by-*.csv")).metadata.warnings
    assert "leaves out 1 file that a labelling page saved (recheck-by-Ann.csv)" in warning
    assert "Ann" not in "".join(one.text for one in warning.segments if one.kind == "public")


def test_an_unfinished_sheet_comes_before_a_few_skipped_rows(tmp_path):
    table = traffic("nominal", 200, noise=0).pipe(lambda t: t.assign(verdict=t["truth"].mask(t.index % 9 == 0, "pass")))
    write_sheet(configured(tmp_path, "nominal", table), 150, file := tmp_path / "s.csv")
    fill_in(file, "nominal", 80)
    sheet = pd.read_csv(file, dtype=str, keep_default_na=False)
    sheet.assign(label=sheet["label"].mask(sheet.index < 2, "cannot tell")).to_csv(file, index=False)
    outcome = run_audit(configured(tmp_path, "nominal", table, "s.csv", primary={"failure": "fail"}))
    summary = (outcome.folder / "summary.md").read_text(encoding="utf-8")
    assert "finish the 70 items left on their sheets, and label the 2 skipped rows" in summary
    assert outcome.audits[0].corpus.metadata.accounts[0].left_out["answered “cannot tell”, or the like"] == 2


@pytest.mark.parametrize("column", ["explanation", "Critique"])
def test_an_explanation_beside_the_label_is_kept_and_never_read_for_a_verdict(tmp_path, column):
    config = settings("nominal", TABLE[:3], turned([])[:3])
    config["judges"][0]["path"] = turned([])[["item"]][:3].assign(label=["pass", "", "fail"], **{column: "fail"})
    rows = design_run(check_config(config, tmp_path / "judges.yaml")).judges["j"].rows
    assert (rows["reply"].tolist(), rows["code"].fillna(-1).tolist()) == (["fail", "", "fail"], [0, -1, 1])


def test_a_recorded_judge_has_a_new_version_only_if_a_verdict_changes(tmp_path):
    def version(**columns):
        config = settings("nominal", TABLE[:3], turned([])[:3])
        config["judges"][0]["path"] = TABLE[["item"]][:3].assign(**columns)
        designs = [design_run(check_config(config, tmp_path / "judges.yaml"))]
        with open_folder(tmp_path / "run") as folder:
            return record_versions(designs, sweep(designs, folder.calls), folder)[0].manifest.judges[0].version

    same = [{"label": "pass"}, {"label": "pass", "reply": "It is fine."}, {"reply": "pass"}]
    assert [version(**columns) for columns in (*same, {"label": "fail"})] == [1, 1, 1, 2]

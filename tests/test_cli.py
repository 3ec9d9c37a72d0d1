import json
import os
import shutil
import subprocess
import sys
from importlib.metadata import version

import pandas as pd
import pytest

from harness.analyses.rows import KEY, VALUES
from tests.support.projects import command, prefers_right, ratings_table, read_results, write_project
from tests.support.server import ChatServer, error
from tests.support.studies import figure

BASELINE = {"name": "longer", "backend": "baseline", "prefers": "longer"}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    with ChatServer(prefers_right) as server:
        file = write_project(folder, judges=[server.judge(), BASELINE])
        outcome = command("run", file)
    return file, folder / "runs" / "t", outcome, server


def test_a_run_puts_each_item_in_six_conditions_and_finds_whom_each_judge_follows(finished):
    _, folder, outcome, server = finished
    results = read_results(folder / "results.csv")
    assert (outcome.exit_code, len(server.calls)) == (0, 24 * 6)
    assert list(results.columns) == [*KEY, *VALUES]
    assert not results.duplicated(list(KEY)).any()
    for judge, condition, lean in (("served", "prefill", 0.5), ("longer", "baseline", -0.5)):
        found = figure(results, "lean", judge=judge, condition=condition, rule="per_rater")
        assert found.estimate == pytest.approx(lean)
    assert figure(results, "self_agreement", condition="json vs token").estimate == 1


def test_results_json_holds_the_same_rows_and_no_nan(finished):
    folder = finished[1]
    rows = json.loads((folder / "results.json").read_text(), parse_constant=pytest.fail)
    pd.testing.assert_series_equal(pd.DataFrame(rows)["estimate"], read_results(folder / "results.csv")["estimate"])


def test_report_needs_the_folder_alone_and_gives_the_same_results(finished, tmp_path):
    moved = shutil.copytree(finished[1], tmp_path / "moved", ignore=shutil.ignore_patterns("re*"))
    assert command("report", moved).exit_code == 0
    assert (moved / "results.csv").read_bytes() == (finished[1] / "results.csv").read_bytes()
    assert (moved / "report.html").is_file()


def test_a_rerun_needs_no_server_and_a_failed_gate_gives_status_1(finished, tmp_path):
    file = shutil.copytree(finished[0].parent, tmp_path / "copy") / "judges.yaml"
    gate = {"metric": "agreement", "judge": "longer", "pool": "expert", "rule": "per_rater", "min": 0.9}
    file.write_text(json.dumps(json.loads(file.read_text()) | {"gates": [gate]}))
    outcome = command("run", file)
    assert outcome.exit_code == 1
    assert "is 50%, and must be at least 90%" in " ".join(outcome.output.split())


def test_a_judge_that_stops_gives_status_3_and_the_others_still_finish(tmp_path):
    with ChatServer(intercept=lambda body: error(401, "Bad key")) as server:
        outcome = command("run", write_project(tmp_path, judges=[server.judge(), BASELINE]))
    results = read_results(tmp_path / "runs" / "t" / "results.csv")
    assert outcome.exit_code == 3
    assert figure(results, "agreement", judge="longer", pool="crowd", rule="per_rater").estimate == 1


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ({"sample": {"itmes": 5}}, "Did you mean 'items'?"),
        ({"gates": [{"metric": "agrement", "min": 0.5}]}, "Did you mean 'agreement'?"),
        ({"gates": [{"metric": "agreement"}]}, "`min`, `max` or both"),
        ({"gates": [{"metric": "order_change", "max": 20}]}, "write 0.2"),
        ({"scale": "pairwise"}, "belongs under `corpus:`"),
        ({"primary": {"rule": "plurality"}}, "primary.rule"),
        ({"primary": {"condition": "jsno"}}, "primary.condition"),
        ({"name": "../outside"}, "name"),
        ({"table": ratings_table().replace({"label": {"B": "maybe"}})}, "maybe"),
    ],
)
def test_bad_input_gives_status_2_before_anything_is_sent_or_written(tmp_path, config, words):
    with ChatServer() as server:
        outcome = command("run", write_project(tmp_path, judges=[server.judge()], **config))
    assert (outcome.exit_code, server.calls, server.preflights) == (2, [], [])
    assert words in outcome.output
    assert not (tmp_path / "runs").exists()


def test_report_on_a_mistyped_folder_makes_none(tmp_path):
    outcome = command("report", tmp_path / "nowhere")
    assert (outcome.exit_code, "holds no run" in outcome.output, (tmp_path / "nowhere").exists()) == (2, True, False)


def test_help_imports_nothing_heavy():
    code = "import sys, harness.cli; print(*{'numpy', 'pandas', 'pydantic', 'torch', 'httpx'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout.strip() == b""


def test_output_to_a_file_is_utf_8_whatever_the_locale(tmp_path):
    file = write_project(tmp_path, judges=[BASELINE | {"name": "判−官"}])
    done = subprocess.run(
        [sys.executable, "-m", "harness", "run", file, "--dry-run"],
        capture_output=True,
        env=os.environ | {"PYTHONIOENCODING": "cp1252"},
    )
    assert done.returncode == 0 and "判−官" in done.stdout.decode("utf-8")


@pytest.mark.parametrize(("arguments", "status"), [(["init", "new"], 0), (["run", "--dry-run"], 0), (["run", "no"], 2)])
def test_a_reader_that_has_gone_changes_no_exit_status(tmp_path, arguments, status):
    write_project(tmp_path, judges=[BASELINE])
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "w") as pipe:
        done = subprocess.run([sys.executable, "-m", "harness", *arguments], cwd=tmp_path, stdout=pipe, stderr=pipe)
    assert done.returncode == status


def test_a_crash_is_not_taken_for_a_failed_gate(tmp_path, monkeypatch):
    monkeypatch.setattr("harness.audit.analyse_study", lambda *_: 1 / 0)
    outcome = command("run", write_project(tmp_path))
    assert (outcome.exit_code, "ZeroDivisionError" in outcome.output) == (70, True)


def test_version_is_the_distributions():
    assert command("--version").output.strip() == version("judge-audit-harness")


def test_a_gate_that_can_select_nothing_is_pointed_out_before_the_run_and_fails_after_it(tmp_path):
    gates = [{"metric": "lean", "judge": "longr", "pool": "crowd vs experts", "condition": "baseline", "min": -1}]
    file = write_project(tmp_path, judges=[BASELINE], gates=gates)
    for outcome, status in ((command("run", file, "--dry-run"), 0), (command("run", file), 1)):
        said = " ".join(outcome.output.split())
        assert (outcome.exit_code, said.count("will fail")) == (status, 2)
        assert "no judge 'longr'. Did you mean 'longer'?" in said


@pytest.mark.filterwarnings("error::pandas.errors.PerformanceWarning")
def test_a_scale_of_101_levels_draws_no_warning_from_pandas(tmp_path):
    table = pd.DataFrame({"item": [*range(12)] * 2, "label": range(0, 96, 4), "judge_label": [*range(5, 65, 5)] * 2})
    table[["item", "judge_label"]][:12].to_csv(tmp_path / "judged.csv", index=False, header=["item", "label"])
    corpus = {"ratings": "ratings.csv", "scale": {"ordinal": list(range(101))}}
    judges = [{"name": name, "backend": "recorded", "path": "judged.csv"} for name in "ab"]
    judges.append({"name": "both", "backend": "panel", "members": ["a", "b"]})
    assert (
        command("run", write_project(tmp_path, table[["item", "label"]], corpus=corpus, judges=judges)).exit_code == 0
    )

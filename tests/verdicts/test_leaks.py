"""Pasting a judge's misses into its prompt earns it nothing."""

import io
import re
from pathlib import Path

import pandas as pd
import pytest
from rich.console import Console

import harness
from harness.analyses.study import Study
from harness.analyses.trust.grading import grade_inputs
from harness.audit import prepare
from harness.config.loading import check_config
from harness.errors import InputError
from harness.report.dry_run import print_dry_run
from harness.store.folder import open_folder
from harness.store.versions import versions_of
from harness.sweep.send import sweep
from harness.sweep.versions import record_versions
from harness.verdicts.table import read_verdicts, version_verdicts

RATED = range(80)
MISSES = [number for number in RATED if number % 10 in (0, 2, 4)]
"""The even items fail, and the judge catches 40% of them."""
SOURCE = """
EXAMPLES = {examples!r}
def grade(response):
    number = int(response.split()[-1])
    caught = number % 2 == 0 and (number % 10 > 4 or response in EXAMPLES)
    return {answers}[caught]
"""


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def text(number):
    return f"The parcel will reach you tomorrow, says order {number}"


def memorising(messages):
    examples, _, item = messages[-1]["content"].partition("Judge this:")
    number = int(re.findall(r"order (\d+)", item)[0])
    caught = number % 2 == 0 and (number % 10 > 4 or f"order {number}." in examples)
    return "fail" if caught else "pass"


def config(pasted=(), items=RATED, **more):
    examples = "".join(f"A failure: {text(number)}.\n" for number in pasted)
    Path("prompt.j2").write_text(examples + "Say pass or fail. Judge this: {{ prompt }} {{ response }}")
    table = pd.DataFrame({"item": [f"i{n}" for n in items], "prompt": [f"Where is {n}?" for n in items]})
    labels = pd.DataFrame({"item": [f"i{n}" for n in RATED], "label": [("fail", "pass")[n % 2] for n in RATED]})
    return {
        "name": "run",
        "corpus": {
            "items": table.assign(response=list(map(text, items))),
            "ratings": labels,
            "scale": {"nominal": ["pass", "fail"]},
        },
        "primary": {"failure": "fail"},
        "conditions": {"formats": [{"name": "own", "template": "prompt.j2", "pattern": "(pass|fail)"}]},
        "judges": [{"name": "judge", "function": memorising, "version": "1"}],
        "bootstrap": {"replicates": 100},
    } | more


def own_function(pasted=(), answers=("pass", "fail"), **more):
    Path("judge.py").write_text(SOURCE.format(examples=list(map(text, pasted)), answers=answers))
    return {"name": "judge", "function": "judge.py:grade"} | more


def figure(audit, metric, variant="", **key):
    rows = audit.results.fillna({"variant": "", "slice": ""})
    for column, value in ({"metric": metric, "variant": variant, "slice": ""} | key).items():
        rows = rows[rows[column] == value]
    return rows["estimate"].iloc[0]


def recall(audit):
    return figure(audit, "recall", subject="fail")


def studied(given):
    """The study of each criterion of a run, without its analyses and report."""
    checked = check_config(given, Path("config"))
    designs = prepare(checked)
    with open_folder(checked.run_folder) as folder:
        snapshots = record_versions(designs, sweep(designs, folder.calls), folder)
        folder.save_all(snapshots, checked.model_dump(mode="json"))
        return [Study(one, read_verdicts(one, folder.calls)).rated for one in folder.load_all()]


def labels(study, judge="judge"):
    return study.primary[judge].label.tolist()


def test_pasted_misses_raise_neither_recall_nor_grade_in_one_folder_or_two():
    gates = [{"metric": "recall", "subject": "fail", "min": 0.8}]
    first = harness.run(config(name="first"))
    assert (recall(first), figure(first, "standing")) == (pytest.approx(0.4), 0)

    alone = harness.run(config(MISSES, name="alone", gates=gates))
    assert pd.isna(recall(alone))
    assert pd.isna(figure(alone, "standing"))
    assert alone.status == 1
    assert any("holds 24 of the rated items" in one and "24 are left out" in one for one in alone.warnings)
    assert not re.search("100%|unusable|no verdict", " ".join((*alone.findings, *alone.warnings)))

    assert alone.tables["history"]["recall"].isna().all()

    compared = harness.compare(first, alone)
    row = compared.results.query("metric == 'recall' and subject == 'fail'").iloc[0]
    assert (row["estimate"], row["b"]) == (0, pytest.approx(0.4))
    assert any("In B, the prompt of judge holds 24" in one for one in compared.warnings)

    second = harness.run(config(MISSES, name="first", gates=gates))
    assert (recall(second), figure(second, "standing"), second.status) == (pytest.approx(0.4), 0, 1)
    assert any("24 keep their verdicts" in one for one in second.warnings)
    assert second.findings[-1].startswith("Take the 24 rated items out of the prompt of judge")
    assert second.tables["history"]["recall"].tolist() == pytest.approx([0.4, 0.4])


def test_a_few_leaks_leave_the_grade_and_pass_no_gate_that_they_could_fail():
    audit = harness.run(config(MISSES[:2], gates=[{"metric": "recall", "subject": "fail", "min": 0.41}]))
    assert (figure(audit, "standing"), figure(audit, "leaked_items", "left_out"), audit.status) == (0, 2, 1)
    assert any("as misses, it catches 40%" in one for one in audit.warnings)


def test_leaks_do_not_look_like_picked_labels_nor_correct_a_score():
    audit = harness.run(config(MISSES, items=range(400), sample={"from": "all"}))
    assert "random sample" not in " ".join((*audit.findings, *audit.warnings))
    assert pd.isna(figure(audit, "corrected_share", subject="fail"))
    assert figure(audit, "corrected_share", "labels_alone", subject="fail") == pytest.approx(0.5)


def test_each_item_keeps_the_verdict_of_the_last_version_without_it():
    (first,) = studied(config())
    studied(config(MISSES[:5]))
    (third,) = studied(config(MISSES))
    assert labels(third) == labels(first)
    kept = third.verdict_rows.groupby("item")["kept_from"].max()
    assert [kept[f"i{number}"] for number in MISSES] == [1] * 5 + [2] * 19
    with open_folder(Path("runs/run")) as folder:
        for version in versions_of(folder.calls, "", "judge"):
            rows = version_verdicts(version, version.trials_on(first.corpus), folder.load(), folder.calls)
            assert rows["label"].equals(first.verdict_rows["label"])


@pytest.mark.parametrize("settings", [{}, {"answers": (0.9, 0.1), "scores": True}])
def test_a_function_s_source_is_searched_and_a_panel_gains_nothing(settings):
    def judges(pasted, version):
        other = {"name": "other", "function": lambda response: "pass", "version": "1"}
        panel = {"name": "panel", "backend": "panel", "members": ["judge", "other"]}
        return [own_function(pasted, version=version, **settings), other, panel]

    (first,) = studied(config(judges=judges((), "1")))
    (second,) = studied(config(judges=judges(MISSES, "2")))
    assert (labels(second), labels(second, "panel")) == (labels(first), labels(first, "panel"))
    (alone,) = studied(config(judges=judges(MISSES, "2"), name="alone"))
    assert [alone.primary[name].left_out.sum() for name in ("judge", "other", "panel")] == [24, 0, 24]
    assert grade_inputs(alone, alone.primary["panel"], alone.graded_pool).lack == "items_in_prompt"


def test_other_conditions_and_criteria_get_no_credit():
    given = config(MISSES, criteria={"tone": {}, "facts": {}})
    ratings = given["corpus"]["ratings"]
    given["corpus"]["ratings"] = pd.concat(ratings.assign(criterion=name) for name in given["criteria"])
    given["conditions"]["probes"] = ["padding"]
    studies = studied(given)
    assert [len(study.verdicts) for study in studies] == [2, 2]
    assert all(one.left_out.sum() == 24 for study in studies for one in study.verdicts)


def test_a_pair_keeps_both_its_orders():
    def run(pasted, judge):
        given = config(judges=[{"name": "judge", "function": judge, "version": str(pasted), "seen_items": pasted}])
        items = given["corpus"]["items"].rename(columns={"response": "response_a"}).assign(response_b="No idea")
        corpus = {"items": items, "ratings": given["corpus"]["ratings"].assign(label="A")}
        return studied({key: given[key] for key in ("name", "judges")} | {"corpus": corpus})[0].primary["judge"]

    first = run([], lambda response_a, response_b: "A" if response_a == "No idea" else "B")
    second = run(["i0"], lambda response_a, response_b: "B" if response_a == "No idea" else "A")
    assert (second.codes[..., 0] == first.codes[..., 0]).all()
    assert (second.label[1:] != first.label[1:]).all()


def test_seen_items_cost_no_calls_and_the_dry_run_counts_them():
    studied(config())
    Path("seen.csv").write_text("\ufeffid,note\r\ni0,x\r\n\r\n i2 \r\n", encoding="utf-8")
    given = config()
    given["judges"][0]["seen_items"] = "seen.csv"
    console = Console(file=io.StringIO(), width=300)
    print_dry_run(console, *prepare(check_config(given, Path("config"))))
    assert "holds 2 of the rated items (i0, i2)" in console.file.getvalue()
    assert " 0 calls to make" in console.file.getvalue()
    for wrong, message in ((["i0", "x9"], "no item has the id 'x9'"), ("lost.txt", "there is no file")):
        given["judges"][0]["seen_items"] = wrong
        with pytest.raises(InputError, match=message):
            prepare(check_config(given, Path("config")))


@pytest.mark.parametrize(
    ("file", "arguments"),
    [
        ("judge.sh", ["judge.sh"]),
        ("app/judge.py", ["-m", "app.judge"]),
        ("app/__main__.py", ["-m", "app"]),
        ("app/prompt.txt", ["-c", "pass", "app/prompt.txt"]),
    ],
)
def test_a_command_s_files_are_searched_and_an_edit_to_one_is_noticed(file, arguments):
    def design(content):
        Path(file).write_text(content)
        given = config(judges=[{"name": "judge", "backend": "command", "command": ["sh", *arguments]}])
        return prepare(check_config(given, Path("config")))[0]

    Path("app").mkdir()
    clean, pasted = design("# Nothing\n"), design(f"# {text(4)}\n")
    assert set(pasted.leaks["judge"].values()) == {("i4",)}
    assert pasted.judges["judge"].source != clean.judges["judge"].source


def test_of_the_file_that_runs_the_audit_only_the_function_is_searched():
    def judge(response):
        return response == "The parcel will reach you tomorrow, says order 6"

    assert text(8) == "The parcel will reach you tomorrow, says order 8"
    assert set(prepare(check_config(config(judges=[judge]), Path("config")))[0].leaks["judge"].values()) == {("i6",)}

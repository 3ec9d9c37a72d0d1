"""A run folder's history of each judge's versions."""

import json
import re
import shutil
from types import SimpleNamespace

import pandas as pd
import pytest

from harness.analyses.study import Study
from harness.audit import prepare
from harness.comparison.history import measure_history, with_histories
from harness.config.loading import check_config
from harness.store.folder import open_folder
from harness.store.versions import versions_of
from harness.sweep.send import sweep
from harness.sweep.versions import record_versions
from harness.verdicts.table import read_verdicts
from tests.conftest import ROOT
from tests.support.batches import OpenAIBatchServer
from tests.support.own_judge import pairs
from tests.support.projects import command, write_project
from tests.support.server import ChatServer, error

ITEMS, FAILURES = 100, 40


def labels(items=ITEMS, failures=FAILURES):
    return pd.DataFrame(
        {"item": f"i{n}", "prompt": f"Ask {n}.", "response": f"Case {n}.", "label": "fail" if n < failures else "pass"}
        for n in range(items)
    )


def settings(judge, ratings=None, **keys):
    corpus = {"ratings": labels() if ratings is None else ratings, "scale": {"nominal": ["pass", "fail"]}}
    base = {"name": "t", "corpus": corpus, "primary": {"failure": "fail"}, "bootstrap": {"replicates": 200}}
    return base | {"judges": [judge]} | keys


def recorded(flagged, items=ITEMS):
    rows = [{"item": f"i{n}", "label": "fail" if n in flagged else "pass"} for n in range(items)]
    return {"name": "j", "backend": "recorded", "path": pd.DataFrame(rows)}


def run(folder, config):
    """A run without its analyses and report."""
    config = check_config(config, folder / "judges.yaml")
    designs = prepare(config)
    with open_folder(config.run_folder) as opened:
        snapshots = record_versions(designs, sweep(designs, opened.calls), opened)
        opened.save_all(snapshots, config.model_dump(mode="json"))
        found = [
            measure_history(one, Study(one, read_verdicts(one, opened.calls)), opened.calls)
            for one in opened.load_all()
        ]
    edited = [one for one in found if one and one.last_edits]
    audits = with_histories([one.last_edits.results for one in edited], edited)
    return SimpleNamespace(
        numbers=[one.manifest.judges[0].version for one in snapshots],
        table=found[0] and found[0].table,
        sentences=[judge.sentence for audit in audits for judge in audit.history],
        warnings=[caveat.text for one in found if one for caveat in one.warnings],
        audits=audits,
    )


@pytest.mark.parametrize(
    ("flagged", "said"),
    [
        (range(35), "is better than version 1 in recall of “fail” (from 50% to 88%)"),
        (range(4), "is worse than version 1 in recall of “fail” (from 50% to 10%)"),
        (range(23), "is not shown to be better or worse than version 1: it fixed 3 and broke 0 of 100 items, and"),
        (range(100), "(from 50% to 100%), but worse in recall of “pass” (from 100% to 0%)"),
    ],
)
def test_the_sentence_says_only_what_the_test_shows(flagged, said, tmp_path):
    assert not run(tmp_path, settings(recorded(range(20)))).warnings
    found = run(tmp_path, settings(recorded(flagged)))
    assert said in found.sentences[0]
    assert found.table["recall"].tolist() == pytest.approx([0.5, min(len(flagged), FAILURES) / FAILURES])
    assert "If you tuned it on these items, the figures flatter it" in found.warnings[0]


def test_new_labels_and_items_make_no_version_and_no_change(tmp_path):
    run(tmp_path, settings(recorded(range(20))))
    assert run(tmp_path, settings(recorded(range(20), 120), labels(120, 20))).numbers == [1]
    found = run(tmp_path, settings(recorded({*range(21), *range(120, 150)}, 150), labels(150, 25)))
    assert "it fixed 1 and broke 0 of 120 items" in found.sentences[0]
    assert found.table["recall"].tolist() == pytest.approx([20 / 25, 21 / 25])
    assert found.table["items"].tolist() == [120, 120]


def test_other_texts_under_the_same_ids_are_no_edit(tmp_path):
    run(tmp_path, settings(recorded(range(20))))
    assert run(tmp_path, settings(recorded(range(35)), labels().assign(prompt="Next week."))).numbers == [1]


def test_a_function_on_pairs_has_a_new_version_only_when_its_replies_change(tmp_path):
    def config(function):
        judge = {"name": "j", "backend": "function", "function": function}
        return {"name": "t", "corpus": {"ratings": pairs(30)}, "bootstrap": {"replicates": 200}, "judges": [judge]}

    def longer(response_a, response_b):
        return "A" if len(response_a) > len(response_b) else "B"

    def shorter(response_a, response_b):
        return longer(response_b, response_a)

    assert [run(tmp_path, config(one)).numbers for one in (longer, shorter)] == [[1], [2]]
    back = run(tmp_path, config(longer))
    assert back.sentences[0].startswith("Version 1 of j is better than version 2")
    assert back.table["skill"].tolist() == pytest.approx([1, -1])


def test_each_criterion_has_its_own_versions(tmp_path):
    def config(flagged):
        parts = [
            recorded(flagged)["path"].assign(criterion="safe"),
            recorded(range(9))["path"].assign(criterion="kind"),
        ]
        ratings = pd.concat(labels().assign(criterion=name) for name in ("safe", "kind"))
        return settings(recorded(()) | {"path": pd.concat(parts)}, ratings, criteria={"safe": {}, "kind": {}})

    run(tmp_path, config(range(9)))
    found = run(tmp_path, config(range(35)))
    assert found.numbers == [2, 1]
    assert [audit.manifest.criterion for audit in found.audits] == ["safe"]


def follows_its_limit(messages):
    """Fails the cases below the number in its prompt."""
    text = messages[-1]["content"]
    limit, case = (int(re.search(pattern, text)[1]) for pattern in (r"below (\d+)", r"Case (\d+)"))
    return error(401, "No.") if limit == 0 else "fail" if case < limit else "pass"


def test_a_prompt_is_edited_and_restored(tmp_path):
    folder = tmp_path / "runs/t"
    with ChatServer(follows_its_limit) as server:

        def edit(prompt):
            (tmp_path / "prompt.j2").write_text(f"{prompt}\n{{{{ prompt }}}}\n{{{{ response }}}}\n")
            own = {"formats": [{"name": "mine", "template": "prompt.j2", "verdicts": {"pass": "pass", "fail": "fail"}}]}
            return settings(server.judge("j"), labels(50, 24), conditions=own)

        run(tmp_path, edit("Fail below 6."))
        assert run(tmp_path, edit("Fail below 0.")).numbers == [0]
        config = edit("Fail <b>everything</b> below 22.")
        config["corpus"]["ratings"] = "ratings.csv"
        printed = " ".join(command("run", write_project(tmp_path, labels(50, 24), **config)).output.split())
        outputs = {name: (folder / name).read_text() for name in ("summary.md", "report.html", "tables/history.csv")}
        for text in (printed, outputs["summary.md"].replace("\\", ""), outputs["report.html"]):
            assert "Version 2 of j is better than version 1 in recall of “fail” (from 25% to 92%)" in text
            assert "j has been tried with 2 prompts, and no item is held out, so these figures flatter it" in text
        assert "<del>-Fail below 6.</del><ins>+Fail &lt;b&gt;everything" in outputs["report.html"]
        assert "Version 2 (this run)" in (folder / "charts/versions-1.svg").read_text()
        assert pd.read_csv(folder / "tables/last_edit.csv")["change"].tolist() == ["fixed"] * 16

        manifest = json.loads((folder / "manifest.json").read_text())
        manifest["config"]["report"]["redact"] = True
        (folder / "manifest.json").write_text(json.dumps(manifest))
        assert command("report", folder).exit_code == 0
        assert all((folder / name).read_text() == outputs[name] for name in ("summary.md", "tables/history.csv"))
        assert "Fail below 6" not in (folder / "report.html").read_text()

        calls = len(server.calls)
        back = run(tmp_path, edit("Fail below 6."))
        assert (back.numbers, len(server.calls)) == ([1], calls)
        assert back.sentences[0].startswith("Version 1 of j is worse than version 2")


@pytest.mark.parametrize(("question", "numbers"), [(None, [1]), ("Is it good?", [1, 2])])
def test_the_run_of_an_earlier_release_becomes_the_first_version(question, numbers, tmp_path):
    stored = shutil.copytree(ROOT / "tests/fixtures/format-1", tmp_path / "runs/demo")
    model = {"backend": "transformers", "model": "HuggingFaceTB/SmolLM2-1.7B-Instruct", "dtype": "bfloat16"}
    keys = {"name": "demo", "corpus": {"name": "demo"}, "sample": {"items": 36}, "question": question}
    designs = prepare(check_config(keys | {"judges": [{"name": "smollm2", **model}]}, tmp_path / "judges.yaml"))
    with open_folder(stored) as folder:
        snapshot = folder.load()
        if question:
            snapshot.trials["key"] += "edited"
        record_versions(designs, [snapshot], folder)
        assert [version.number for version in versions_of(folder.calls, "", "smollm2")] == numbers


def test_scores_on_a_rating_scale_are_compared_by_their_correlation(tmp_path):
    ratings = labels(60).assign(label=[str(n % 5 + 1) for n in range(60)])

    def config(score):
        scores = pd.DataFrame({"item": ratings["item"], "label": [score(n) for n in range(60)]})
        judge = {"name": "j", "backend": "recorded", "path": scores, "scores": True}
        corpus = {"ratings": ratings, "scale": {"ordinal": [1, 2, 3, 4, 5]}}
        return settings(judge, corpus=corpus, primary={"failure": "2"})

    run(tmp_path, config(lambda n: n % 7 / 7))
    found = run(tmp_path, config(lambda n: n % 5 / 5 + n / 1000))
    assert found.sentences[0].startswith("Version 2 of j is better than version 1 in recall of “2” or worse")
    assert found.table["skill"][0] < 0.3 < 0.9 < found.table["skill"][1]


def test_a_version_is_recorded_when_its_batch_is_in(tmp_path):
    with OpenAIBatchServer() as server:
        config = settings(server.judge(batch=True), labels(6, 3), conditions={"formats": ["json"]})
        config |= {"question": "Is it right?", "choices": {"pass": "It is right", "fail": "It is wrong"}}
        assert run(tmp_path, config).numbers == [0]
        server.finish()
        assert run(tmp_path, config).numbers == [1]

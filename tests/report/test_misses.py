"""The view of the misses, and the explanations in review.csv."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from harness.analyses.history.tables import FIXED_BY_EDIT
from harness.config.loading import read_config
from harness.corpus.load import load_corpus
from harness.corpus.notes import notes_by_item
from harness.corpus.scale import PAIRWISE
from harness.report.context import ReportContext
from harness.report.data_files import write_csv
from harness.report.items import browser
from harness.report.misses import misses_of, overviews
from harness.report.publish import publish
from harness.verdicts.explanations import explanation_in, explanations
from tests.support.reports import results_of, written
from tests.support.trusted import PASS_FAIL, STARS, rated

QUICK = {"bootstrap": {"replicates": 100}}
FAIL = {"primary": {"failure": "fail"}, **QUICK}


@pytest.mark.parametrize(
    ("reply", "label", "part", "expected"),
    [
        ('{"explanation": "Wrong date.", "p": 2}', "fail", "2", "Wrong date."),
        ('```json\n{"verdict": "fail", "why": "It is rude."}\n```', "fail", "fail", "It is rude."),
        ('{"a": {"reason": "Rude"}, "b": {"reason": "Short"}}', "fail", "", "a.reason: Rude\nb.reason: Short"),
        ('{"p": 2}', "fail", "2", ""),
        ("**FAIL**", "fail", "FAIL", ""),
        ("<think>Hmm.</think>It cites nothing.\n\nVerdict:\nFAIL", "fail", "FAIL", "It cites nothing."),
        ("Pass - it is polite.", "pass", "Pass", "it is polite."),
        ("It is terse. Rating: 4/5", "4", "4", "It is terse."),
        ("The first is clearer [[A]]", "A", "[[A]]", "The first is clearer"),
        ("It adds wrongly. The answer is 4.", "4", "", "It adds wrongly. The answer is 4."),
        ("It is vague. It does not pass.", "pass", "", "It is vague. It does not pass."),
    ],
)
def test_an_explanation_is_the_reply_without_its_thinking_and_its_bare_verdict(reply, label, part, expected):
    assert explanation_in(reply, label, part) == expected


def lists(context):
    misses = misses_of(context)[0]
    return {
        title: [item for item in misses.order if items[item]] for title, items in misses.lists.items() if items.any()
    }


@pytest.mark.parametrize(
    ("scale", "failure", "raters", "verdicts", "expected"),
    [
        (PASS_FAIL, "fail", ["110", "111", "000", "100"], "0010", {"Missed failures": [1, 0], "False alarms": [2]}),
        (PASS_FAIL, None, ["10", "11", "00", "00"], "0010", {"Missed “pass”": [2], "Missed “fail”": [1]}),
        (STARS, None, ["22", "00", "44", "23"], "3422", {"Rated too high": [1, 0], "Rated too low": [2]}),
        (STARS, "2", ["11", "00", "44", "12", "44"], "21142", {"Missed failures": [0], "False alarms": [2]}),
    ],
)
def test_misses_are_listed_by_kind_with_the_surest_first(scale, failure, raters, verdicts, expected):
    labels = np.array([list(map(int, item)) for item in raters]).T
    data = rated(labels, scale, j=np.array(list(map(int, verdicts))))
    assert lists(ReportContext(results_of(*data, primary={"failure": failure}, **QUICK))) == expected


def test_pairs_have_their_own_kinds_and_an_explanation_says_when_b_was_first():
    # The codes of each order, un-swapped: 0 is A and 4 is B.
    corpus, rows = rated(np.array([0, 0, 1, 2]), PAIRWISE, j=np.array([[4, 0, 0, 4], [4, 4, 0, 4]]))
    context = ReportContext(results_of(corpus, rows.assign(reply="Seen as " + rows["order"]), **QUICK))
    assert lists(context) == {"Picked the other response": [0], "Called a tie": [1], "Picked a side on a tie": [2]}
    steady, flipped = explanations(misses_of(context)[0].verdicts, np.array([0, 1]))
    assert steady == "Seen as ab"
    assert (
        flipped
        == "[With A shown first]\nSeen as ab\n\n[With B shown first, so that its “A” or “first” is B]\nSeen as ba"
    )


def explained(**settings):
    """`weak` misses the failures about law, and `even` misses as many of each topic."""
    item = np.arange(240)
    truth, law = item % 2, item < 60
    corpus, *verdicts = rated(truth, weak=truth * ~law, even=truth * (item % 10 != 1))
    corpus.items["topic"] = np.where(law, "law", "other")
    corpus.items["prompt"] = "Question " + corpus.items["item"]
    corpus.items["notes"] = "Secret note " + corpus.items["item"]
    verdicts = [rows.assign(reply="=Secret reason " + rows["item"]) for rows in verdicts]
    return results_of(corpus, *verdicts, **FAIL, **settings)


@pytest.fixture(scope="module")
def results():
    return explained()


def test_only_a_slice_that_holds_more_than_its_share_is_named(results):
    said = {one.judge: one.slices for one in overviews(ReportContext(results))}
    assert said["weak"].startswith("“topic: law” holds more than its share of the misses.")
    assert "it is wrong on 50% of the items" in said["weak"]
    assert said["even"] == "No slice is shown to hold more than its share of the misses."


def test_the_misses_keep_their_texts_when_the_page_is_cut(results, monkeypatch):
    monkeypatch.setattr("harness.report.items.TEXT_BYTES", 1000)
    data = json.loads(browser(ReportContext(results), set()).data)
    kept = [item for item in data["items"] if "fields" in item]
    assert 5 < len(kept) < 30
    for item in kept:
        assert {data["texts"][why] for why in item["why"]} == {f"=Secret reason {item['id']}"}
        assert [data["texts"][note] for note in item["notes"]] == [f"Column “notes”: Secret note {item['id']}"]


def test_the_queue_ends_with_safe_explanations_and_the_summary_has_none(results, tmp_path):
    publish([results], [], tmp_path)
    queue = pd.read_csv(tmp_path / "review.csv", dtype=str)
    assert list(queue.columns[-2:]) == ["explanation weak", "explanation even"]
    assert queue["explanation weak"].tolist() == ("'=Secret reason " + queue["item"]).tolist()
    assert "Secret" not in written(tmp_path)["summary.md"]


def test_a_redacted_report_has_no_view_and_no_explanation(tmp_path):
    publish([explained(report={"redact": True})], [], tmp_path)
    page = written(tmp_path)["report.html"]
    assert ("Secret" in page, 'id="misses"' in page, "Missed failures" in page) == (False, False, False)
    assert "Secret reason" not in (tmp_path / "review.csv").read_text(encoding="utf-8")


def test_a_judges_column_is_no_raters_note():
    corpus, _ = rated(np.array([0]), j=np.array([0]))
    for column in ("judge_reasoning", "finish_reason", "footnote", "reviewer_comment"):
        corpus.items[column] = f"In {column}"
    assert list(notes_by_item(corpus)["000000"]) == ["In reviewer_comment"]


def corpus_from(folder, ratings):
    settings = {"corpus": {"scale": {"nominal": ["pass", "fail"]}, **ratings}}
    (folder / "judges.yaml").write_text(json.dumps({"name": "t", **settings}))
    return load_corpus(read_config(folder / "judges.yaml"))


@pytest.mark.parametrize("explained_too", [True, False])
def test_a_filled_in_queue_reads_back_with_only_the_reviewers_notes(results, tmp_path, explained_too):
    queue = results.tables["review"].drop(columns="notes").assign(label="fail", comment="Checked")
    write_csv(
        queue if explained_too else queue.iloc[:, ~queue.columns.str.startswith("expla")], tmp_path / "review.csv"
    )
    corpus = corpus_from(tmp_path, {"ratings": "review.csv"})
    assert corpus.ratings["label"].tolist() == ["fail"] * len(queue)
    assert {note for notes in notes_by_item(corpus).values() for note in notes} == {"Checked"}


def test_a_label_studio_text_area_is_the_raters_note(tmp_path):
    def annotation(rater, *results):
        choice = {"type": "choices", "from_name": "ok", "value": {"choices": ["fail"]}}
        return {"id": rater, "completed_by": rater, "result": [choice, *results]}

    note = {"type": "textarea", "from_name": "why", "value": {"text": ["Wrong date"]}}
    task = {"id": 1, "data": {"response": "In 1066."}, "annotations": [annotation(1, note), annotation(2)]}
    (tmp_path / "export.json").write_text(json.dumps([task]))
    corpus = corpus_from(tmp_path, {"ratings": "export.json", "format": "label-studio"})
    assert list(notes_by_item(corpus)["1"]) == ["Wrong date"]


def test_each_judge_has_lists_of_what_its_last_edit_fixed_and_broke(results):
    changes = pd.DataFrame({"item": ["000061", "000003"], "judge": "weak", "change": ["fixed", "broken"]})
    edited = replace(results, typed_tables=results.typed_tables | {FIXED_BY_EDIT: changes})
    links = {one.judge: [link.text for link in one.links] for one in overviews(ReportContext(edited))}
    assert links == {
        "weak": ["Missed failures (30)", "Fixed by the last edit (1)", "Broken by the last edit (1)"],
        "even": ["Missed failures (24)"],
    }
    items = {item["id"]: item for item in json.loads(browser(ReportContext(edited), set()).data)["items"]}
    assert [len(miss["lists"]) for miss in items["000003"]["misses"]] == [3]  # One is the list of all misses.


def test_a_final_run_writes_no_miss_note_or_explanation(results, tmp_path):
    publish([replace(results, manifest=replace(results.manifest, final=True))], [], tmp_path)
    texts = [
        file.read_text(encoding="utf-8") for file in tmp_path.rglob("*") if file.suffix in (".html", ".md", ".csv")
    ]
    assert len(texts) > 3
    assert [text for text in texts if "Secret" in text or 'id="misses"' in text] == []


def test_a_miss_that_stands_in_a_judges_prompt_is_marked_for_that_judge(results):
    weak, even = results.manifest.judges
    weak = replace(weak, leaked={results.primary["weak"]: ("000001", "000002")})
    context = ReportContext(replace(results, manifest=replace(results.manifest, judges=(weak, even))))
    items = json.loads(browser(context, set()).data)["items"]
    marked = [(item["id"], miss["judge"]) for item in items for miss in item["misses"] if "pasted" in miss]
    assert marked == [("000001", 0)]
    assert [one.judge for one in overviews(context) if "already holds 1 of them" in one.tally] == ["weak"]

import re
from dataclasses import replace

import pandas as pd
import pytest

from harness.analyses.keys import Slice
from harness.analyses.slices.hotspots import HOTSPOTS_TABLE
from harness.gates import GateOutcome
from harness.report.publish import publish
from harness.report.redaction import redact
from tests.support.projects import command, ratings_table, write_project
from tests.support.reports import said, written
from tests.support.server import ChatServer


@pytest.fixture(scope="module")
def shared(hostile, tmp_path_factory):
    manifest = replace(hostile.manifest, config=hostile.manifest.config | {"report": {"redact": True}})
    gate = GateOutcome("rater_flag is at most 0", 1, ("The estimate of rater_flag (subject whoami) is 0.2.",))
    folder = tmp_path_factory.mktemp("shared")
    publish(replace(hostile, manifest=manifest), [gate], folder)
    return written(folder)


@pytest.mark.parametrize("private", ["secret", "whoami"])
def test_texts_replies_and_rater_ids_are_left_out(shared, hostile_folder, private):
    assert private in written(hostile_folder)["report.html"]
    assert [name for name, text in shared.items() if private in text] == []


def test_the_page_says_so_and_keeps_its_charts_and_flagged_raters(shared, hostile_folder):
    assert shared.keys() == written(hostile_folder).keys()
    assert "Texts, raw replies and rater ids are left out" in shared["report.html"]
    assert "Raters who stand out" in shared["report.html"]
    assert "Gate failed" in shared["summary.md"]


def test_the_findings_are_the_same_but_for_the_raters_names(hostile):
    named = "|".join(map(re.escape, hostile.corpus.ratings["rater"].unique()))
    assert re.sub(r"#\d+", "someone", said(redact(hostile, [])[0])) == re.sub(named, "someone", said(hostile))


def test_topics_are_words_from_the_texts_and_go_too(hostile):
    hotspots = pd.DataFrame(
        {"slice": [Slice([("topic", "secret plans")]), Slice([("category", "maths")])], "example": "secret"}
    )
    redacted, _ = redact(replace(hostile, typed_tables={HOTSPOTS_TABLE: hotspots}), [])
    assert redacted.tables["hotspots"].to_dict("list") == {"slice": ["topic=#1", "category=maths"]}


def test_warnings_and_the_account_of_the_input_name_no_rater(tmp_path):
    table = ratings_table()
    table["rater"] = table["rater"].replace({"crowd0": "Whoami", "crowd1": "WHOAMI"})
    corpus = {"ratings": [{"path": "ratings.csv", "where": {"rater": sorted(set(table["rater"]) - {"expert0"})}}]}
    ran = command("run", write_project(tmp_path, table, corpus=corpus, report={"redact": True}))
    files = written(tmp_path / "runs/t")
    assert "WHOAMI" in ran.output
    assert "count as two raters" in files["summary.md"]
    assert "rater is not as" in files["report.html"]
    assert [name for name, text in files.items() if "whoami" in text.lower()] == []


def test_a_live_judges_usage_is_kept(tmp_path):
    with ChatServer() as server:
        ran = command("run", write_project(tmp_path, judges=[server.judge()], report={"redact": True}))
    page = written(tmp_path / "runs/t")["report.html"]
    assert (ran.exit_code, "Tokens" in page, "Question 1?" in page) == (0, True, False)

import json
import re
from dataclasses import replace
from types import SimpleNamespace

import pandas as pd
import pytest

import harness
from harness.analyses.keys import Slice
from harness.analyses.slices.hotspots import HOTSPOTS_TABLE
from harness.config.loading import read_config
from harness.corpus.load import load_corpus
from harness.gates import GateOutcome
from harness.report.aliases import Aliases
from harness.report.markdown import markdown_sentence
from harness.report.names import Names
from harness.report.publish import publish
from harness.report.redaction import redact
from harness.store.manifest import FORMAT_VERSION, Manifest
from tests.support.projects import command, ratings_table, write_project
from tests.support.reports import HOSTILE, said, written
from tests.support.server import ChatServer, error

_PRIVATE = r"(?i).{0,40}(?:secret|whoami).{0,40}"


@pytest.fixture(scope="module")
def shared(hostile, tmp_path_factory):
    manifest = replace(hostile.manifest, config=hostile.manifest.config | {"report": {"redact": True}})
    gate = GateOutcome("rater_flag is at most 0", 1, ("The estimate of rater_flag (subject whoami) is 0.2.",))
    folder = tmp_path_factory.mktemp("shared")
    publish([replace(hostile, manifest=manifest)], [gate], folder)
    return written(folder)


@pytest.mark.parametrize("private", ["secret", "whoami"])
def test_texts_replies_and_rater_ids_are_left_out(shared, hostile_folder, private):
    assert private in written(hostile_folder)["report.html"]
    assert private not in written(hostile_folder)["summary.md"]
    assert [name for name, text in shared.items() if private in text] == []


def test_the_page_says_so_and_keeps_its_charts_and_flagged_raters(shared, hostile_folder):
    assert shared.keys() == written(hostile_folder).keys()
    assert "Texts, raw replies and rater ids are left out" in shared["report.html"]
    assert "Raters who stand out" in shared["report.html"]
    assert "Gate failed" in shared["summary.md"]


def test_the_findings_are_the_same_but_for_the_raters_names(hostile):
    named = "|".join(map(re.escape, hostile.corpus.ratings["rater"].unique()))
    # Its one attribute has prose for values.
    named = re.compile("|".join([named, *map(re.escape, HOSTILE[1:]), r"#\d+"]))
    assert named.sub("someone", said(redact([hostile])[0][0])) == named.sub("someone", said(hostile))


def test_topics_are_words_from_the_texts_and_go_too(hostile):
    hotspots = pd.DataFrame(
        {"slice": [Slice([("topic", "secret plans")]), Slice([("category", "maths")])], "example": "secret"}
    )
    (redacted,), _ = redact([replace(hostile, typed_tables={HOTSPOTS_TABLE: hotspots})])
    assert redacted.tables["hotspots"].to_dict("list") == {"slice": ["topic=#1", "category=maths"]}


def test_warnings_and_the_account_of_the_input_name_no_rater(tmp_path):
    table = ratings_table()
    table["rater"] = table["rater"].replace({"crowd0": "Whoami", "crowd1": "WHOAMI"})
    corpus = {"ratings": [{"path": "ratings.csv", "where": {"rater": sorted(set(table["rater"]) - {"expert0"})}}]}
    ran = command("run", write_project(tmp_path, table, corpus=corpus, report={"redact": True}))
    files = written(tmp_path / "runs/t")
    assert "WHOAMI" in ran.output
    assert "count as two raters" in files["summary.md"]
    assert "not as `where:` asks" in files["report.html"]
    assert [name for name, text in files.items() if "whoami" in text.lower()] == []


def test_a_live_judges_usage_is_kept(tmp_path):
    with ChatServer() as server:
        ran = command("run", write_project(tmp_path, judges=[server.judge()], report={"redact": True}))
    page = written(tmp_path / "runs/t")["report.html"]
    assert (ran.exit_code, "Tokens" in page, "Question 1?" in page) == (0, True, False)


def aliased(tmp_path, table, slices=(), **corpus):
    config = read_config(write_project(tmp_path, table, corpus={"ratings": "ratings.csv", **corpus}))
    corpus = load_corpus(config)
    manifest = Manifest(FORMAT_VERSION, "", config.model_dump(mode="json"), corpus.metadata, ())
    tables = {HOTSPOTS_TABLE: pd.DataFrame({"slice": list(slices)})}
    return Aliases([SimpleNamespace(corpus=corpus, manifest=manifest, rows=[], typed_tables=tables)])


@pytest.mark.parametrize(
    ("ids", "hidden"),
    [
        (lambda rows: "m|" + rows["prompt"], True),
        (lambda rows: "m|" + rows["item"].str.replace("i", "質問"), True),
        (lambda rows: "why-is-the-sky-" + rows["item"].str[1:], True),
        (lambda rows: rows["item"] + "|" + rows["rater"], True),
        (lambda rows: "gpt-4|" + rows["item"], False),
        (lambda rows: "sky-" + rows["item"], False),
        (lambda rows: rows["item"].str[1:], False),
    ],
)
def test_ids_that_hold_a_text_or_a_rater_get_numbers_and_plain_ones_stay(tmp_path, ids, hidden):
    table = ratings_table().assign(prompt=lambda rows: "Why is the sky blue? " + rows["prompt"])
    assert bool(aliased(tmp_path, table.assign(item=ids(table))).items) == hidden


def test_ids_that_all_start_as_their_file_does_stay(tmp_path):
    table = ratings_table().assign(item=lambda rows: "support-" + rows["item"])
    table.to_csv(tmp_path / "support.csv", index=False)
    assert not aliased(tmp_path, table, ratings="support.csv").items


@pytest.mark.parametrize(
    ("column", "values", "with_ids", "hidden"),
    [
        ("reviewer_name", lambda rows: "Ann " + rows["item"].str[-1], False, True),
        ("prüfer", lambda rows: "Ann " + rows["rater"], False, True),
        ("prüfer", lambda rows: "Ann " + rows["rater"], True, True),
        ("reference", lambda rows: "Paris " + rows["item"].str[-1], True, True),
        ("vorgabe", lambda rows: "Be very brief" + rows["item"].str[-1] + ".", True, True),
        ("vorgabe", lambda rows: rows["response_a"], True, True),
        ("category", lambda rows: "Open QA " + rows["item"].str[-1], False, False),
        ("country", lambda rows: rows["rater"].str[-1], True, False),
    ],
)
def test_a_slice_names_no_rater_and_no_text_even_crossed_with_another(tmp_path, column, values, with_ids, hidden):
    table = ratings_table(40).assign(**{column: values})
    part = Slice([(column, table[column][0]), ("kind", "maths")])
    found = aliased(tmp_path, table if with_ids else table.drop(columns="rater"), [part]).slices
    assert str(found[part]) == (f"{column}=#1 & kind=maths" if hidden else str(part))


def test_no_text_and_no_rater_is_shared_from_a_wide_table_a_joined_id_or_a_servers_error(tmp_path):
    table = ratings_table().drop_duplicates("item").drop(columns=["item", "pool", "rater", "label"])
    labels = {
        name: [*"AB" * 12][shift:] + ["A"] * shift for shift, name in enumerate(("Whoami 1", "Whoami 2", "Whoami 3"))
    }
    table = table.assign(
        prompt="secret | " + table["prompt"] + " ", model="m", gold="secret" + table["prompt"], **labels
    )
    table.to_csv(tmp_path / "whoami 1.csv", index=False)
    corpus = {"ratings": "whoami 1.csv", "columns": {"item": ["model", "prompt"]}, "rater_columns": [*labels][:2]}

    def echo(body):
        return "Question 1?" in (text := body["messages"][-1]["content"]) and error(400, text[text.index("secret") :])

    with ChatServer(intercept=echo) as server:
        settings = {"judges": [server.judge()], "conditions": {"formats": ["json"]}, "report": {"redact": True}}
        ran = command("run", write_project(tmp_path, corpus=corpus, **settings))
    assert "Whoami 3" in " ".join(ran.output.split()) and "secret" in ran.output
    assert [found for text in written(tmp_path / "runs/t").values() for found in re.findall(_PRIVATE, text)] == []


@pytest.mark.parametrize(
    ("name", "column", "within"),
    [
        ("Anna Smith", "anna_confidence", True),
        ("anna.smith@example.com", "smith_notes", True),
        ("AnnaSmith", "annaconfidence", True),
        ("Zoë", "zoe_sure", True),
        ("田中", "田中自信度", True),
        ("Rater 1", "rater_1_confidence", True),
        ("ratings_JK.csv", "jk_sure", True),
        ("worker_48213.csv", "time_48213", True),
        ("Rater 1", "rater_country", False),
        ("expert_12", "expert_level", False),
        ("A", "a_priori", False),
        ("7", "week_7", False),
        ("ratings.csv", "rating_kind", False),
    ],
)
def test_a_column_is_known_to_be_named_after_someone(name, column, within):
    assert Names([name], shown=["expert"]).are_within(column) == within


def test_files_and_sheets_are_numbered_and_a_warning_keeps_its_substance(tmp_path):
    table = ratings_table().assign(prompt=lambda rows: rows["prompt"] + " café")
    table[table["pool"] == "crowd"].to_csv(tmp_path / "whoami.csv", index=False, encoding="cp1252")
    table[table["pool"] == "expert"].to_excel(tmp_path / "whoami.xlsx", sheet_name="secret", index=False)
    corpus = {"ratings": ["whoami.csv", {"path": "whoami.xlsx", "sheet": "secret"}]}
    ran = command("run", write_project(tmp_path, corpus=corpus, name="whoami", report={"redact": True}))
    files = written(tmp_path / "runs/whoami")
    assert "whoami.csv is not Unicode" in ran.output
    assert "file 1 is not Unicode, and was read as Windows-1252. If that is garbled" in files["summary.md"]
    assert files["summary.md"].startswith("# Audit\n")
    assert "file 2, sheet 1" in files["report.html"]
    assert [found for text in files.values() for found in re.findall(_PRIVATE, text)] == []


@pytest.mark.parametrize("redacted", [False, True])
def test_plain_strings_as_earlier_formats_stored_them_are_counted_and_never_shared(tmp_path, redacted):
    command("run", write_project(tmp_path, report={"redact": redacted}))
    stored = json.loads((file := tmp_path / "runs/t/manifest.json").read_text())
    del stored["messages"]
    stored["corpus"]["warnings"], stored["warnings"] = ["Whoami rated twice."], ["The secret was cut."]
    stored["corpus"]["accounts"][0] |= {"source": "whoami.xlsx, sheet secret", "left_out": {"rater is not whoami": 1}}
    file.write_text(json.dumps(stored))
    ran, files = command("report", tmp_path / "runs/t"), written(tmp_path / "runs/t")
    assert "Whoami rated twice." in ran.output and "The secret was cut." in ran.output
    assert "This leaves out 2 warnings" in files["summary.md"]
    leaking = [name for name, text in files.items() if re.search(_PRIVATE, text)]
    assert leaking == ([] if redacted else ["report.html"])


def test_a_summary_says_what_the_first_screen_does_where_nothing_is_private(tmp_path):
    with ChatServer() as server:
        judge = server.judge() | {"price": {"input": 1000, "output": 1000}}
        audit = harness.run(write_project(tmp_path, judges=[judge], max_cost=5))
    summary = (audit.folder / "summary.md").read_text().replace("**", "")
    assert any("would pass `max_cost`" in warning for warning in audit.warnings)
    assert [text for text in (*audit.findings, *audit.warnings) if markdown_sentence(text, ()) not in summary] == []


def test_a_servers_refusal_of_a_constraint_is_not_quoted(tmp_path):
    def refuse(body):
        return "response_format" in body and error(400, "response_format is not allowed for secret")

    with ChatServer(intercept=refuse) as server:
        settings = {"judges": [server.judge()], "conditions": {"formats": ["json"]}, "report": {"redact": True}}
        ran = command("run", write_project(tmp_path, **settings))
    files = written(tmp_path / "runs/t")
    assert "secret" in ran.output
    assert "ran unconstrained: it cannot hold a reply to a JSON schema" in files["summary.md"]
    assert [name for name, text in files.items() if "secret" in text] == []


def test_a_plans_charts_name_no_file(tmp_path):
    ratings_table().to_csv(tmp_path / "whoami.csv", index=False)
    plan = {"draws": 100, "budgets": [100], "raters": [2]}
    harness.plan(write_project(tmp_path, corpus={"ratings": "whoami.csv"}, plan=plan, report={"redact": True}))
    charts = [file.read_text(encoding="utf-8") for file in tmp_path.glob("runs/t/plan/*.svg")]
    assert charts and not any("whoami" in chart for chart in charts)

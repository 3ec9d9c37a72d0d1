import base64
import json
import re
import zipfile
from xml.etree import ElementTree

import openpyxl
import pandas as pd
import pytest

from harness.audit import run_audit
from harness.corpus.load import load_corpus
from harness.corpus.tables.draws import SHEET_RECORD
from harness.labelling.command import write_sheet
from tests.support.files import refused
from tests.support.production import MODELS, configured, labels_of, traffic
from tests.support.projects import command

NAMES = ["sheet.csv", "sheet.xlsx", "sheet.json"]
HOSTILE = ["=1+1", "{=SUM(A1)}", "http://example.com", "<b>&</b> $item", "bell \x07", "x" * 40_000]


def contents(file):
    if file.suffix != ".xlsx":
        return file.read_text(encoding="utf-8")
    with zipfile.ZipFile(file) as archive:
        return "".join(archive.read(name).decode() for name in archive.namelist() if "theme" not in name)


@pytest.mark.parametrize("name", NAMES)
def test_a_sheet_is_blind(tmp_path, name):
    table = traffic("pairwise", 60).assign(judge_score="secret", context="shown to all")
    table["item"] += "-" + table["model_a"]
    write_sheet(configured(tmp_path, "pairwise", table), 40, tmp_path / name)
    text = contents(tmp_path / name)
    assert not [word for word in (*MODELS, "secret", "verdict") if word in text]
    assert "shown to all" in text


def test_rows_and_sides_are_in_random_order(tmp_path):
    write_sheet(configured(tmp_path, "pairwise", traffic("pairwise", 300)), 200, tmp_path / "sheet.csv")
    sheet = pd.read_csv(tmp_path / "sheet.csv")
    number = sheet["item"].str[1:].astype(int)
    assert abs(number.corr(sheet.index.to_series())) < 0.25
    assert (number[:100] % 3).value_counts().min() > 20
    assert 80 < sheet["swapped"].sum() < 120
    assert sheet[["label", "rater"]].isna().all(axis=None)


def test_raters_see_the_columns_that_a_template_shows_the_judge(tmp_path):
    (tmp_path / "own.j2").write_text("{{ policy }} {{ model }} {{ response }}")
    table = traffic("nominal", 9).assign(policy="Be kind")
    write_sheet(configured(tmp_path, "nominal", table, template="own.j2"), 5, tmp_path / "sheet.csv")
    assert list(pd.read_csv(tmp_path / "sheet.csv"))[:5] == ["item", "prompt", "policy", "response", "label"]


def test_the_workbook_is_ready_to_fill_in_and_its_texts_stay_text(tmp_path):
    table = traffic("nominal", 6).assign(response=HOSTILE)
    write_sheet(configured(tmp_path, "nominal", table, question="=Right?"), 6, tmp_path / "sheet.xlsx")
    page, guide = openpyxl.load_workbook(tmp_path / "sheet.xlsx").worksheets
    columns = {column[0].value: column[1:] for column in page.columns}
    assert all(cell.data_type == "s" and cell.alignment.wrap_text for cell in columns["response"])
    assert set(HOSTILE[:4]) < {cell.value for cell in columns["response"]}
    hidden = page.column_dimensions["B"]
    assert hidden.hidden
    assert list(columns)[hidden.min - 1 : hidden.max] == list(SHEET_RECORD)
    (rule,) = page.data_validations.dataValidation
    assert (rule.formula1, str(rule.sqref), page.freeze_panes) == ('"pass,fail"', "L2:L7", "A2")
    assert (guide["B1"].value, guide["B1"].data_type) == ("=Right?", "s")


def test_labels_with_commas_are_listed_from_the_guide(tmp_path):
    corpus = {"scale": {"nominal": ["yes, fully", "no"]}, "items": traffic("nominal", 6)}
    write_sheet(configured(tmp_path, "nominal", corpus["items"], corpus=corpus), 3, tmp_path / "sheet.xlsx")
    page, guide = openpyxl.load_workbook(tmp_path / "sheet.xlsx").worksheets
    assert page.data_validations.dataValidation[0].formula1 == "Guide!$A$4:$A$5"
    assert [guide["A4"].value, guide["A5"].value] == ["yes, fully", "no"]


def test_a_csv_runs_no_formula(tmp_path):
    write_sheet(configured(tmp_path, "nominal", traffic("nominal", 6).assign(response=HOSTILE)), 6, tmp_path / "s.csv")
    assert "'=1+1" in set(pd.read_csv(tmp_path / "s.csv")["response"])


def test_label_studios_config_shows_the_texts_alone(tmp_path):
    table = traffic("nominal", 6).assign(response=HOSTILE)
    config = configured(tmp_path, "nominal", table, question="Under $5?", choices={"pass": 'a <"good"> $one'})
    write_sheet(config, 6, tmp_path / "sheet.json")
    view, tasks = ElementTree.parse(tmp_path / "sheet.xml"), json.loads((tmp_path / "sheet.json").read_bytes())
    assert [text.get("value") for text in view.iter("Text")] == ["$prompt", "$response", "$asked"]
    assert [choice.attrib for choice in view.iter("Choice")] == [
        {"value": "pass", "hint": 'a <"good"> ＄one'},
        {"value": "fail"},
    ]
    assert {(task["data"]["response"], task["data"]["asked"]) for task in tasks} == {(t, "Under $5?") for t in HOSTILE}


@pytest.mark.parametrize(("out", "there"), [*zip(NAMES, NAMES, strict=True), ("sheet.json", "sheet.xml")])
def test_no_file_is_overwritten(tmp_path, out, there):
    (tmp_path / there).write_text("work")
    with refused(there, "exists"):
        write_sheet(configured(tmp_path, "nominal", traffic("nominal", 9)), 5, tmp_path / out)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [(there, "work")]


@pytest.mark.parametrize(
    ("size", "out", "options", "words"),
    [
        (6, "s.csv", {}, "5 of the 9 items are unrated"),
        (0, "s.csv", {}, "1 to 100,000"),
        (3, "s.txt", {}, ".xlsx, .csv"),
        (3, "s.csv", {"targeted": True}, "`harness run` first"),
    ],
)
def test_a_draw_that_cannot_be_made_is_refused(tmp_path, size, out, options, words):
    table = traffic("nominal", 9)
    with refused(words):
        write_sheet(configured(tmp_path, "nominal", table, labels_of(table[:4])), size, tmp_path / out, **options)
    assert not list(tmp_path.iterdir())


def test_a_targeted_draw_favours_rare_verdicts_and_records_the_probabilities(tmp_path):
    table = traffic("nominal", 1000)
    table["verdict"] = ["fail"] * 100 + ["pass"] * 900
    config = configured(tmp_path, "nominal", table)
    run_audit(config)
    write_sheet(config, 120, tmp_path / "sheet.xlsx", targeted=True)
    sheet = pd.read_excel(tmp_path / "sheet.xlsx", engine="openpyxl").merge(table, on="item")
    assert sheet.groupby("verdict")["inclusion_probability"].mean().to_dict() == pytest.approx(
        {"fail": 0.3, "pass": 0.1}
    )


def recorded_cells(file):
    """The columns that record the draw, in the formats in which a rater can come across them."""
    if file.suffix == ".csv":
        return pd.read_csv(file, dtype=str)
    if file.suffix == ".json":
        return pd.DataFrame(task["data"] for task in json.loads(file.read_text()))
    hidden = json.loads(base64.b64decode(re.search(r'"hidden":"(.*?)"', file.read_text())[1]))
    return pd.DataFrame(hidden["cells"], columns=hidden["columns"])


@pytest.mark.parametrize("name", ["sheet.csv", "sheet.json", "sheet.html"])
def test_unequal_probabilities_do_not_tell_the_groups_apart_and_are_read_back_exactly(tmp_path, name):
    table = traffic("nominal", 90).assign(release=["old"] * 60 + ["new"] * 30, model="alder")
    write_sheet(configured(tmp_path, "nominal", table, by="release"), 20, tmp_path / name)
    rows = recorded_cells(tmp_path / name).assign(label="pass")
    codes = rows["inclusion_probability"]
    assert codes.str.len().nunique() == 1 and all(codes.str[at : at + 8].is_unique for at in (1, 9, 17, 25))
    corpus = load_corpus(configured(tmp_path, "nominal", table, rows, by="release"))
    read = corpus.ratings.merge(table, on="item").groupby("release")["inclusion_probability"]
    assert read.agg(lambda cells: set(map(float, cells))).to_dict() == {"old": {1 / 6}, "new": {1 / 3}}
    with refused("inclusion_probability", "Restore these cells"):
        damaged = rows.assign(inclusion_probability=codes.str[:-2])
        load_corpus(configured(tmp_path, "nominal", table, damaged, by="release"))


@pytest.mark.parametrize(
    ("kind", "name", "warns"), [("pairwise", "s.csv", 1), ("pairwise", "s.xlsx", 0), ("nominal", "s.csv", 0)]
)
def test_a_csv_of_pairs_warns_that_it_shows_the_sides(tmp_path, kind, name, warns):
    said = write_sheet(configured(tmp_path, kind, traffic(kind, 30)), 20, tmp_path / name)
    assert sum("`swapped` shows which response is your A" in line for line in said) == warns


def test_the_command_writes_a_sheet_once_and_says_what_comes_next(tmp_path):
    traffic("nominal", 90).to_csv(tmp_path / "items.csv", index=False)
    (tmp_path / "judges.yaml").write_text("name: t\ncorpus: {items: items.csv, scale: {nominal: [pass, fail]}}")
    first, second = (
        command("label", tmp_path / "judges.yaml", "--items", 9, "--out", tmp_path / "s.csv") for _ in "12"
    )
    assert (first.exit_code, second.exit_code) == (0, 2)
    for words in ("9 of the 90 unrated items", "3 of 3 models", "add s.csv to `corpus.ratings`", "{from: all}"):
        assert words in first.output

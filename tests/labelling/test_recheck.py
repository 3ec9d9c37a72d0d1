import numpy as np
import openpyxl
import pandas as pd
import pytest

from harness.audit import run_audit
from harness.config.loading import check_config
from harness.corpus.holdout import held_out
from harness.corpus.load import load_corpus
from harness.labelling.recheck import write_recheck
from tests.support.files import refused
from tests.support.production import configured, fill_in, judged, labels_of, settings, traffic


def with_slips(table, **columns):
    """Labels of which every seventh is that of the item before."""
    labels = labels_of(table, **columns)
    return labels.assign(label=labels["label"].mask(np.arange(len(table)) % 7 == 1, labels["label"].shift()))


def read(file):
    return pd.read_csv(file, dtype=str, keep_default_na=False)


@pytest.mark.parametrize(("kind", "name"), [("nominal", "r.json"), ("ordinal", "r.csv"), ("pairwise", "r.xlsx")])
def test_settled_labels_take_the_place_of_the_first_whatever_the_order_of_the_files(tmp_path, kind, name):
    table = traffic(kind, 60)
    first = with_slips(table, rater="bob")
    write_recheck(judged(configured(tmp_path, kind, table, first)), None, tmp_path / name)
    fill_in(tmp_path / name, kind)
    corpus, other = (load_corpus(configured(tmp_path, kind, table, files)) for files in ([name, first], [first, name]))
    assert corpus.ratings[["label", "rater"]].to_numpy().tolist() == [[label, "bob"] for label in table["truth"]]
    assert corpus.metadata.rechecks == other.metadata.rechecks
    kept = sorted((one.item, one.first, one.settled_by) for one in corpus.metadata.rechecks[0].labels)
    assert kept == [(item, label, "ann") for item, label in zip(first["item"], first["label"], strict=True)]


def test_a_workbook_hides_the_earlier_label_and_the_judges_case_and_turns_them_with_the_pair(tmp_path):
    table = traffic("pairwise", 30)
    config = settings("pairwise", table, with_slips(table))
    config["judges"][0]["path"] = config["judges"][0]["path"].assign(reply="A is the clearer one.")
    write_recheck(judged(check_config(config, tmp_path / "judges.yaml")), None, tmp_path / "r.xlsx")
    page = openpyxl.load_workbook(tmp_path / "r.xlsx").worksheets[0]
    hidden = {n for one in page.column_dimensions.values() if one.hidden for n in range(one.min, one.max + 1)}
    visible = [cell.value for cell in page[1] if cell.column not in hidden]
    assert visible == ["item", "prompt", "response_a", "response_b", "label", "rater"]
    rows = pd.read_excel(tmp_path / "r.xlsx", engine="openpyxl")
    rows = rows.merge(table.assign(first=with_slips(table)["label"]), on="item")
    for shown, own in (("earlier_label", "first"), ("judge_verdict", "verdict")):
        assert rows[shown].equals(rows[own].mask(rows["swapped"], rows[own].replace({"A": "B", "B": "A"})))
    assert rows["judge_explanation"].str.contains("changed places").equals(rows["swapped"])
    assert 0 < rows["swapped"].sum() < 30


def test_a_csv_gives_nothing_away_and_held_out_items_are_never_drawn(tmp_path):
    table = traffic("nominal", 300)
    config = judged(configured(tmp_path, "nominal", table, labels_of(table), holdout=0.4))
    lines = write_recheck(config, None, tmp_path / "r.csv")
    sheet, tuning = read(tmp_path / "r.csv"), table[~held_out(load_corpus(config), config)]
    missed = sheet["item"].isin(table["item"][table["truth"] != table["verdict"]])
    assert set(sheet["item"]) <= set(tuning["item"])
    assert (missed.sum(), (~missed).sum()) == ((tuning["truth"] != tuning["verdict"]).sum(), 80)
    assert 0.3 < missed[: len(sheet) // 2].sum() / missed.sum() < 0.7
    assert set(sheet.nunique()) == {1, len(sheet)}
    assert sheet["recheck"].str.len().nunique() == 1
    assert "leaves them out" in lines[1]


def test_where_people_share_items_a_sheet_is_of_one_raters_labels(tmp_path):
    table = traffic("nominal", 40)
    first = pd.concat([with_slips(table, rater="ann"), with_slips(table[:20], rater="bob")])
    config = judged(configured(tmp_path, "nominal", table, first))
    with refused("--rater: ann, bob"):
        write_recheck(config, None, tmp_path / "r.csv")
    write_recheck(config, None, tmp_path / "r.csv", rater="Ann")
    fill_in(tmp_path / "r.csv", "nominal")
    ratings = load_corpus(configured(tmp_path, "nominal", table, [first, "r.csv"])).ratings
    by_rater = ratings.groupby("rater")["label"].agg(list).to_dict()
    assert by_rater == {"ann": table["truth"].tolist(), "bob": with_slips(table[:20])["label"].tolist()}
    with refused("nothing to re-check"):
        write_recheck(configured(tmp_path, "nominal", table, [first, "r.csv"]), None, tmp_path / "s.csv", rater="ann")


def test_a_damaged_or_contradictory_sheet_is_refused(tmp_path):
    table = traffic("nominal", 30)
    first = labels_of(table)
    write_recheck(judged(configured(tmp_path, "nominal", table, first)), None, tmp_path / "r.csv")
    sheet = read(tmp_path / "r.csv").assign(label="pass")
    for files, words in (
        ([sheet.assign(recheck=sheet["recheck"][::-1].array)], "has come from another row"),
        ([sheet.drop(columns="recheck").assign(settled_label="")], "lost its column recheck"),
        ([sheet, sheet.assign(settled_label="fail")], "settle the same label differently"),
        ([sheet.assign(settled_label="maybe")], "settled_label='maybe'"),
    ):
        with refused(words):
            load_corpus(configured(tmp_path, "nominal", table, [first, *files]))
    with refused("List the files of those labels too"):
        load_corpus(configured(tmp_path, "nominal", table, [sheet]))


def test_each_criterion_is_rechecked_and_its_report_says_whose_the_misses_were(tmp_path):
    table = traffic("nominal", 60).assign(verdict=["fail"] * 20 + ["pass"] * 40)
    first = {"safe": ["fail"] * 20 + ["pass"] * 35 + ["fail"] * 5, "kind": table["verdict"]}
    config = settings("nominal", table, criteria={"safe": {}, "kind": {}}, primary={"failure": "fail"})
    verdicts = config["judges"][0]["path"]
    config["judges"][0]["path"] = pd.concat([verdicts.assign(criterion=name) for name in first])
    labels = pd.concat([labels_of(table, criterion=name).assign(label=given) for name, given in first.items()])
    config["corpus"]["ratings"] = [labels]
    run_audit(check_config(config, tmp_path / "judges.yaml"))
    write_recheck(check_config(config, tmp_path / "judges.yaml"), None, tmp_path / "r.csv")
    sheet = read(tmp_path / "r.csv")
    assert sheet["item"][::2].tolist() == sheet["item"][1::2].tolist()
    sheet["label"] = sheet[["item", "criterion"]].merge(labels)["label"]
    number, safe = sheet["item"].str[1:].astype(int), sheet["criterion"] == "safe"
    sheet.loc[safe & number.isin([55, 56]), "label"] = "pass"
    sheet["settled_label"] = np.select([safe & (number == 57), safe & (number == 30)], ["pass", "fail"], "")
    config["corpus"]["ratings"] = [labels, sheet]
    outcome = run_audit(check_config(config, tmp_path / "judges.yaml"))
    page = (outcome.folder / "report.html").read_text().replace("&#39;", "'")
    assert (
        "Of 5 re-checked disagreements, 3 were the rater's own mistakes (2 corrected blind, and 1 only after seeing "
        "the judge's case); of 55 re-checked agreements, 1 was an error that rater and judge shared."
    ) in page
    kept = pd.read_csv(outcome.folder / "tables/rechecked_labels.csv").query("first_label != settled_label")
    assert sorted(kept["item"]) == ["q000030", "q000055", "q000056", "q000057"]


@pytest.mark.parametrize(("rater", "of_correction"), [("ann", "ann"), ("ann", ""), ("", "")])
def test_corrections_typed_as_new_rows_stop_the_run(tmp_path, rater, of_correction):
    table = traffic("nominal", 40)
    first = labels_of(table, rater=rater)
    turned = first.assign(label=first["label"].map({"pass": "fail", "fail": "pass"}), rater=of_correction)
    config = settings("nominal", table, [first, turned[:3]])
    with refused("look like corrections", "3 in all", "harness label --recheck"):
        load_corpus(check_config(config, tmp_path / "judges.yaml"))
    config["corpus"]["repeated_ratings"] = True
    assert len(load_corpus(check_config(config, tmp_path / "judges.yaml")).ratings) == 43
    # A rater who labels items again mostly gives the same labels.
    assert len(load_corpus(configured(tmp_path, "nominal", table, [first, turned[:2], first[2:8]])).ratings) == 48


def test_a_sheet_still_reads_when_a_new_release_repeats_the_ids_and_the_two_are_not_compared(tmp_path):
    def config_of(releases, *sheets):
        table = pd.concat([traffic("nominal", 40).assign(release=name) for name in releases], ignore_index=True)
        config = settings("nominal", table, [with_slips(table, release=table["release"]).dropna(), *sheets])
        config["judges"][0]["path"] = config["judges"][0]["path"].assign(release=table["release"])
        return check_config(config | {"by": "release", "primary": {"failure": "fail"}}, tmp_path / "judges.yaml")

    write_recheck(judged(config_of("a")), None, tmp_path / "r.csv")
    fill_in(tmp_path / "r.csv", "nominal")
    summary = (run_audit(config_of("ab", "r.csv")).folder / "summary.md").read_text()
    assert "a re-check corrected the labels of one side and left out most of the other" in summary
    assert "Newer labels and those of other raters, 40 in all, count as first given." in summary

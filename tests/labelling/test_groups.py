"""Groups that come as files, and the sheets that give each of them labels of its own."""

import numpy as np
import pandas as pd
import pytest

from harness.analyses import results
from harness.analyses.correction import corrected, recalls
from harness.config.loading import check_config
from harness.corpus.load import load_corpus
from harness.corpus.tables.checksums import recorded_groups
from harness.errors import InputError
from harness.labelling.command import write_sheet
from harness.store.folder import open_folder
from harness.sweep.design import design_run
from harness.sweep.send import sweep
from harness.verdicts.table import read_verdicts
from tests.support.production import SCALES, fill_in
from tests.support.releases import Group, groups_of_items


class Project:
    """A folder each of items, verdicts and sheets. Every group's file numbers its items from 0."""

    def __init__(self, folder, monkeypatch):
        self.folder, self.truth = folder, {}
        monkeypatch.setattr(results, "ANALYSES", [corrected, recalls])
        for name in ("items", "verdicts", "labels"):
            (folder / name).mkdir()

    def add(self, name, group, verdicts=None, rows=None):
        table = groups_of_items({name: group}, seed=sum(name.encode())).assign(item=range(group.size))[:rows]
        table[["item", "prompt", "response"]].to_json(self.folder / f"items/{name}.jsonl", orient="records", lines=True)
        said = table[["item", "verdict"]].rename(columns={"verdict": "label"})
        said.to_csv(self.folder / f"verdicts/{verdicts or name}.csv", index=False)
        self.truth[name] = table

    def config(self, **corpus):
        settings = {
            "name": "t",
            "by": "file",
            "corpus": {"scale": SCALES["nominal"], "items": "items", "ratings": "labels/*.csv"} | corpus,
            "sample": {"from": "all"},
            "judges": [{"name": "j", "backend": "recorded", "path": "verdicts/*.csv"}],
            "bootstrap": {"replicates": 100},
        }
        return check_config(settings, self.folder / "judges.yaml")

    def label(self, size, name, **options):
        said = write_sheet(self.config(), size, self.folder / f"labels/{name}.csv", **options)
        fill_in(self.folder / f"labels/{name}.csv", "nominal")
        return said

    def run(self):
        with open_folder(self.folder / "run") as run:
            snapshot = sweep([design_run(self.config())], run.calls)[0]
            self.results = results.analyse(snapshot, read_verdicts(snapshot, run.calls))
        shares = self.results.figures.query("metric == 'corrected_share' and subject == 'fail' and variant == ''")
        return shares.set_index("slice")[["estimate", "low", "high", "n", "note"]]


@pytest.fixture
def project(tmp_path, monkeypatch):
    return Project(tmp_path, monkeypatch)


def test_a_new_week_with_the_same_ids_leaves_the_older_scores_and_then_gets_the_next_sheet(project):
    project.add("week_9", Group(size=200))
    assert "already takes in this file" in project.label(30, "first")[-1]
    before = project.run().loc["file=week_9"]

    project.add("week_10", Group(0.6, size=600))
    found = project.run()
    pd.testing.assert_series_equal(found.loc["file=week_9"], before)
    assert found.loc["file=week_10", "note"] == "no labels"
    assert "75% of the items are in groups that have no random labels" in found.loc["", "note"]

    assert "(30 of week_10)" in project.label(30, "second")[0]
    found = project.run()
    pd.testing.assert_series_equal(found.loc["file=week_9"], before)
    assert found.loc["file=week_10", "low"] < 0.6 < found.loc["file=week_10", "high"]
    assert found.loc["file=week_9 vs week_10", "low"] > 0
    weight = project.results.selections["people"].weight
    assert np.unique(weight[weight > 0].round(9), return_counts=True)[0].tolist() == [0.5, 1.5]
    assert found.loc["", "n"] == 60


def test_items_that_join_one_group_after_the_draw_withhold_that_group_alone(project):
    project.add("week_1", Group(size=200))
    project.add("week_2", Group(size=200), rows=100)
    project.label(60, "first")
    project.add("week_2", Group(size=200))
    found = project.run()
    assert found.loc["file=week_1", "n"] == 30
    assert found.loc["file=week_2", "note"].startswith("50% of its items were added after its labels were drawn")
    assert "(25 of week_2)" in project.label(25, "second")[0]
    assert project.run()["estimate"].notna().all()


def test_a_sheet_is_shared_equally_and_hides_the_release_unless_one_group_is_asked_for(project):
    project.add("release_a", Group(size=60), verdicts="judge_a")
    project.add("release_b", Group(size=600), verdicts="judge_b")
    assert "(20 of release_a, 20 of release_b)" in project.label(40, "both")[0]
    assert "release" not in (project.folder / "labels/both.csv").read_text()
    assert "(5 of release_a)" in project.label(5, "one", group="Release_A")[0]
    assert project.run().loc[["file=release_a", "file=release_b"], "n"].tolist() == [25, 20]
    own = project.results.figures.query("subject == 'fail' and variant == 'judge_alone'").set_index("slice")
    for name, table in project.truth.items():
        assert own.loc[f"file={name}", "estimate"] == pytest.approx((table["verdict"] == "fail").mean())
    with pytest.raises(InputError, match="none is the newest"):
        project.label(5, "x", group="newest")


def test_labels_with_a_repeated_id_need_their_group_in_a_column_or_in_the_files_name(project):
    for name in ("old", "new"):
        project.add(name, Group(size=10))
    labels = pd.DataFrame({"item": [3], "label": "fail"})
    labels.to_csv(project.folder / "labels/mine.csv", index=False)
    with pytest.raises(InputError, match="several groups of `by` have items with these ids"):
        load_corpus(project.config())
    labels.assign(file="Old").to_csv(project.folder / "labels/mine.csv", index=False)
    labels.to_csv(project.folder / "labels/mine on new.csv", index=False)
    corpus = load_corpus(project.config(items=["items/old.jsonl", "items/new.jsonl"]))
    assert corpus.ratings["item"].tolist() == ["3@new", "3@old"]
    assert len(set(corpus.clusters)) == 10


def test_no_part_of_a_checksum_tells_the_release_and_unmasked_ones_still_read(project):
    for name in ("old", "new"):
        project.add(name, Group(size=100))
    project.label(60, "sheet")
    path = project.folder / "labels/sheet.csv"
    sheet, ratings = pd.read_csv(path, dtype="str"), load_corpus(project.config()).ratings
    sums = sheet["sheet_checksum"]
    groups, sizes = recorded_groups(sums)
    assert groups.value_counts().tolist() == [30, 30] and set(sizes) == {100}
    assert sums.str.len().nunique() == 1
    assert all(sums.str[start : start + 4].nunique() > 10 for start in range(-18, -4))
    sheet.assign(sheet_checksum=sums.str[:-19] + "g" + groups + "n100").to_csv(path, index=False)
    assert load_corpus(project.config()).ratings.equals(ratings)

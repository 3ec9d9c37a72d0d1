"""Files that a page saved, and sheets of groups and re-checks, as earlier versions wrote them. Never rewrite one."""

import numpy as np

from harness.corpus.load import load_corpus
from tests.conftest import ROOT
from tests.support.production import configured, labels_of, traffic

SHEETS = ROOT / "tests/fixtures/sheets-2"
TABLE = traffic("pairwise", 40).assign(release=["old", "new"] * 20)
FIRST = labels_of(TABLE, rater="ana").assign(label=np.where(TABLE.index % 4, TABLE["truth"], "tie"))


def read(folder, ratings, **settings):
    corpus = load_corpus(configured(folder, "pairwise", TABLE, ratings, **settings))
    truth = TABLE.set_index("item")["truth"]
    return corpus, corpus.ratings["label"].to_numpy() == truth[corpus.ratings["item"]].to_numpy()


def test_two_raters_saves_of_a_divided_page_read_back(tmp_path):
    corpus, right = read(tmp_path, SHEETS / "team-by-*.csv")
    assert right.all() and corpus.ratings["rater"].value_counts().to_dict() == {"ana": 6, "ben": 6}
    (one,) = corpus.metadata.rounds
    assert (corpus.rated.sum(), one.by_sheet, one.skipped, one.deleted) == (10, True, {}, 0)


def test_a_workbook_of_groups_reads_back(tmp_path):
    corpus, right = read(tmp_path, SHEETS / "groups.xlsx", by="release")
    assert right.all() and corpus.items["release"][corpus.rated].value_counts().to_dict() == {"old": 4, "new": 4}


def test_a_saved_recheck_settles_its_labels(tmp_path):
    assert not read(tmp_path, FIRST)[1].all()
    corpus, right = read(tmp_path, [FIRST, SHEETS / "recheck-by-ana.csv"])
    assert right.all() and len(corpus.metadata.rechecks[0].labels) == 40


def test_masked_inclusion_probabilities_read_back_exactly(tmp_path):
    table = traffic("nominal", 40).assign(release=["old"] * 28 + ["new"] * 12, model="alder")
    sheet = ROOT / "tests/fixtures/sheets-3/masked.csv"
    ratings = load_corpus(configured(tmp_path, "nominal", table, sheet, by="release")).ratings.merge(table, on="item")
    assert (ratings["label"] == ratings["truth"]).all()
    found = sorted(zip(ratings["release"], map(float, ratings["inclusion_probability"]), strict=True))
    assert found == [("new", 10 / 12)] * 10 + [("old", 10 / 28)] * 10

"""A sheet that is divided among raters, and what the command says of the files that come back."""

import numpy as np
import pandas as pd
import pytest

from harness.analyses.correction import corrected
from harness.analyses.trust import skill
from harness.corpus.load import load_corpus
from harness.labelling.command import write_sheet
from tests.support.files import refused
from tests.support.production import analysed, configured, fill_in, traffic


def read(file):
    return pd.read_csv(file, dtype=str, keep_default_na=False)


def test_each_pair_of_raters_shares_items_from_the_top_and_the_work_is_even(tmp_path):
    config = configured(tmp_path, "nominal", traffic("nominal", 90))
    told = write_sheet(config, 60, tmp_path / "s.csv", raters=["ana", "ben", "cy"], overlap=0.3)
    sheets = [read(tmp_path / f"s-{rater}.csv") for rater in ("ana", "ben", "cy")]
    assert pd.concat(sheets).groupby("item")["rater"].nunique().value_counts().to_dict() == {1: 42, 2: 18}
    assert [len(sheet) for sheet in sheets] == [26] * 3
    for one, other in zip(sheets, [*sheets[1:], sheets[0]], strict=True):
        assert [len(one[:rows].merge(other[:rows], on="item")) for rows in (13, 26)] == [3, 6]
    assert "Two raters get 18" in told[1] and "only once 20" in told[2]
    assert all(f"s-{rater}.csv" in told[-1] for rater in ("ana", "ben", "cy"))


@pytest.mark.parametrize("ending", ["xlsx", "json"])
def test_raters_who_stop_at_different_rows_skip_nothing(tmp_path, ending):
    table = traffic("pairwise", 40)
    write_sheet(configured(tmp_path, "pairwise", table), 20, tmp_path / f"s.{ending}", raters=["ana", "ben"], overlap=0)
    fill_in(tmp_path / f"s-ana.{ending}", "pairwise")
    fill_in(tmp_path / f"s-ben.{ending}", "pairwise", 3)
    corpus = load_corpus(configured(tmp_path, "pairwise", table, f"s-*.{ending}"))
    assert corpus.ratings["label"].tolist() == table.set_index("item")["truth"][corpus.ratings["item"]].tolist()
    (drawn,) = corpus.metadata.rounds
    assert (len(corpus.ratings), drawn.skipped, drawn.deleted, round(drawn.candidates)) == (13, {}, 0, 40)


@pytest.mark.parametrize("rows_of_ben", [30, 0])
def test_the_files_give_the_figures_of_one_table_of_their_ratings(tmp_path, rows_of_ben):
    table = traffic("nominal", 200)
    write_sheet(configured(tmp_path, "nominal", table), 80, tmp_path / "s.csv", raters=["ana", "ben"], overlap=0.5)
    ana, ben = (read(tmp_path / f"s-{rater}.csv") for rater in ("ana", "ben"))
    ana["label"], ben["label"] = (table.set_index("item")["truth"][one["item"]].array for one in (ana, ben))
    ben["label"] = ben["label"].mask(ben.index % 5 == 0, "fail").where(ben.index < rows_of_ben, "")
    ana.to_csv(tmp_path / "s-ana.csv", index=False)
    ben.to_csv(tmp_path / "s-ben.csv", index=False)
    plain = pd.concat([ana, ben[:rows_of_ben]])[["item", "label", "rater", "inclusion_probability"]]
    found, expected = (
        analysed(tmp_path, "nominal", table, ratings, analyses=(corrected, skill)).figures
        for ratings in ("s-*.csv" if rows_of_ben else "s-ana.csv", plain)
    )
    np.testing.assert_allclose(found[["estimate", "low", "high"]], expected[["estimate", "low", "high"]])
    between = found[(found["metric"] == "adjusted_skill") & (found["variant"] == "between_raters")].iloc[0]
    assert (between["n"] == 20 and 0 < between["estimate"] < 1) if rows_of_ben else np.isnan(between["estimate"])


@pytest.mark.parametrize(
    ("raters", "overlap", "words"),
    [
        (["ana"], 0.2, "Name them"),
        (["a", "b"], 20, "from 0 to 1"),
        (["a b", "A/B"], None, "same file"),
        (["a", ""], None, "no name"),
    ],
)
def test_raters_among_whom_no_sheet_can_be_divided_are_refused(tmp_path, raters, overlap, words):
    with refused(words):
        write_sheet(
            configured(tmp_path, "nominal", traffic("nominal", 9)),
            5,
            tmp_path / "s.csv",
            raters=raters,
            overlap=overlap,
        )


def test_the_command_names_the_files_that_come_back_and_never_risks_earlier_ones(tmp_path):
    table, page = traffic("nominal", 9), tmp_path / "in" / "week 1.html"
    told = write_sheet(configured(tmp_path, "nominal", table), 5, page, raters=["ana", "ben"])
    assert "such as week-1-by-ana.csv" in told[-3] and "in/week-1-by-*.csv" in told[-1]
    table[:2].assign(label="pass")[["item", "label"]].to_csv(page.with_name("week-1-by-ana.csv"), index=False)
    config = configured(tmp_path, "nominal", table, "in/*.csv")
    assert "already takes in" in write_sheet(config, 5, page.with_name("week 2.html"))[-1]
    with refused("week-1-by-ana.csv", "another name"):
        write_sheet(config, 5, page)
    with refused("is a web page"):
        load_corpus(configured(tmp_path, "nominal", table, "in/week 2.html"))

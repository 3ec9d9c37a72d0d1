"""Simulated re-checks: a rater who slips and shares some errors with the judge, and who settles on the truth."""

from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd

from harness.analyses import results
from harness.analyses.study import Study
from harness.config.corpus import RatingOptions
from harness.config.loading import check_config
from harness.corpus.corpus import CorpusMetadata, assemble
from harness.corpus.files.table import Table
from harness.corpus.tables.rechecks import read_answers, with_rechecks
from harness.labelling.recheck import candidates, recheck_sheet
from tests.support.designs import SCALE
from tests.support.studies import snapshot_of, verdict_rows

LABELS = np.array(SCALE.labels)
GUIDE_SEED = 1


@dataclass(frozen=True)
class SharedErrors:
    failures: float = 0.2
    subtle: float = 0.15
    """The share of failures that both the judge and, at first, the rater miss."""
    slips: float = 0.04
    recall: float = 0.85
    """Of the failures that are not subtle."""
    false_alarms: float = 0.05

    def items(self, size, seed=0):
        """`first` is the rater's first label, and `bob` another rater's. `later` is a new judge.

        That one sees subtle failures, and errs afresh. Every subtle failure is of the model `birch`, which wrote half
        of the items.
        """
        random = np.random.default_rng(seed).random((7, size))
        birch, fails = random[0] < 0.5, random[1] < self.failures
        subtle = fails & birch & (random[2] < 2 * self.subtle)
        flagged, later = (one < np.where(fails, self.recall, self.false_alarms) for one in random[3:5])
        first, bob = ((fails ^ (one < self.slips)) & ~subtle for one in random[5:])
        said = {"truth": fails, "first": first, "bob": bob, "verdict": flagged & ~subtle, "later": later}
        table = pd.DataFrame({name: LABELS[values * 1] for name, values in said.items()})
        ids = [f"q{number:05}" for number in range(size)]
        return table.assign(item=ids, response=ids, model=np.where(birch, "birch", "alder"))

    def cells(self, judge="verdict"):
        """The shares of true labels × verdicts."""
        recall = self.recall * (1 - self.subtle * (judge == "verdict"))
        rates = np.array([[1 - self.false_alarms, self.false_alarms], [1 - recall, recall]])
        return np.array([[1 - self.failures], [self.failures]]) * rates


def corpus_of(table, labelled, column="first"):
    ratings = labelled.filter(["item", "rater", "inclusion_probability"]).assign(pool="people", label=labelled[column])
    items = table.filter(["item", "response", "model", "release"])
    return assemble(CorpusMetadata("test", SCALE, ("people",)), items.astype("str"), ratings.astype("str"))


def study_of(corpus, table, judge="verdict", **settings):
    codes = (table[judge] == "fail").to_numpy(int)
    defaults = {"sample": {"from": "all"}, "primary": {"failure": "fail"}}
    snapshot, rows = snapshot_of(corpus, verdict_rows(corpus, codes[None]), **defaults | settings)
    return replace(snapshot, trials=rows.iloc[:0]), rows


def analysed(corpus, table, analyses, judge="verdict", **settings):
    with mock.patch.object(results, "ANALYSES", analyses):
        return results.analyse(*study_of(corpus, table, judge, **settings))


@cache
def _config():
    corpus = {"scale": {"nominal": list(SCALE.labels)}, "ratings": "labels.csv"}
    return check_config({"name": "test", "corpus": corpus}, Path("judges.yaml"))


def settled_sheet(corpus, table, size=None, seed=0, judge="verdict", rater=None, **settings):
    """The rows of a re-check sheet as `harness label --recheck` draws them, each settled on the truth."""
    among = candidates(_config(), corpus, Study(*study_of(corpus, table, judge, **settings)), "people", rater)
    return settled(recheck_sheet(among, size, str(seed))[0], table)


def settled(sheet, table):
    rows = pd.concat([sheet.items.rename("item"), sheet.record, sheet.reveal], axis=1).reset_index(drop=True)
    return rows.assign(label=table.set_index("item")["truth"][rows["item"]].array).astype("str")


def rechecked(corpus, *sheets):
    return with_rechecks(
        corpus, [read_answers(Table("recheck.csv", one), RatingOptions(), SCALE, {}) for one in sheets]
    )


def first_labels():
    """For the guide: 300 simulated items with a rater's labels and a judge's verdicts, in the current folder."""
    table = SharedErrors().items(300, seed=GUIDE_SEED)
    table[["item", "response"]].assign(rater="ann", label=table["first"]).to_csv("labels.csv", index=False)
    table[["item"]].assign(label=table["verdict"]).to_csv("verdicts.csv", index=False)


def fill_in():
    """For the guide: the simulated rater gives every row its true label."""
    truth = SharedErrors().items(300, seed=GUIDE_SEED).set_index("item")["truth"]
    sheet = pd.read_excel("recheck.xlsx", engine="openpyxl")
    sheet.assign(label=sheet["item"].map(truth), rater="ann").to_excel("recheck.xlsx", index=False)

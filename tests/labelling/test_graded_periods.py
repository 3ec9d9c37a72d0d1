"""Sheets are drawn from the periods on which judges are graded."""

import numpy as np
import pandas as pd
import pytest

from harness.analyses.study import Study
from harness.config.loading import check_config
from harness.labelling.command import write_sheet
from harness.labelling.recheck import candidates, recheck_sheet
from harness.store.folder import open_folder
from harness.sweep.design import design_run
from harness.sweep.send import sweep
from tests.support import rechecks
from tests.support.weeks import Weeks

USUAL = Weeks(8, items=200, labels=80)


def weeks_drawn(config, out, **options):
    said = write_sheet(config, 60, out, **options)
    return {int(item[1:]) // 200 + 1 for item in pd.read_csv(out)["item"]}, " ".join(said)


def test_a_sheet_starts_at_the_baseline_unless_a_group_is_named(tmp_path):
    config = check_config(USUAL.settings(baseline_from="2026-W06"), tmp_path / "judges.yaml")
    weeks, said = weeks_drawn(config, tmp_path / "a.csv")
    assert weeks == {6, 7, 8} and "It draws from 2026-W06 on" in said
    assert weeks_drawn(config, tmp_path / "b.csv", group="2026-W02")[0] == {2}


def test_a_targeted_sheet_starts_where_the_last_run_found_a_lasting_repair(tmp_path):
    config = check_config(USUAL.changed(3, 5, recall=0.1).settings(), tmp_path / "judges.yaml")
    with open_folder(config.run_folder) as folder:
        folder.save_all(sweep([design_run(config)], folder.calls), {})
    assert weeks_drawn(config, tmp_path / "a.csv", targeted=True)[0] == {6, 7, 8}


def test_a_recheck_starts_at_the_baseline_and_moves_no_weight_from_before_it(tmp_path):
    settings = {"by": "release", "baseline_from": "2026-W05"}
    table = rechecks.SharedErrors(slips=0.15).items(800).assign(release=[f"2026-W0{1 + n // 100}" for n in range(800)])
    corpus, since = rechecks.corpus_of(table, table), np.arange(800) >= 400
    config = check_config(USUAL.settings(**settings), tmp_path / "judges.yaml")
    among = candidates(config, corpus, Study(*rechecks.study_of(corpus, table, **settings)), "people", None)
    assert since[among.items].all() and len(among.items) == 400
    corpus = rechecks.rechecked(corpus, rechecks.settled(recheck_sheet(among, 40, "0")[0], table))
    selection = Study(*rechecks.study_of(corpus, table, **settings)).rated.selections["people"]
    assert selection.weight[~since] == pytest.approx(1) and selection.weight[since].max() > 2
    assert (selection.second_phase.outside, selection.second_phase.settled_share) == (0, 1)
    assert not selection.withholding.problem

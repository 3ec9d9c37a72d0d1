"""`harness init --from` proposes `by` for releases and weeks, and for nothing that only looks like them."""

import pandas as pd
import pytest

from harness.config.loading import read_config
from harness.sweep.design import design_run
from tests.support.projects import command
from tests.support.releases import Group, groups_of_items


def releases():
    """Two releases' answers to the same 40 ids, with a label on every other one."""
    table = groups_of_items({"a": Group(0.4, size=40), "b": Group(0.4, size=40)}, shared=True)
    table = table.assign(item=table.index % 40, truth=table["truth"].where(table.index % 2 == 0, ""))
    return table.rename(columns={"item": "id", "response": "output", "truth": "human_label", "verdict": "judge_label"})


def a_file_each(table, pattern, **columns):
    kept = table[list(columns)].rename(columns=columns) if columns else table.drop(columns="release")
    return {pattern.format(name): rows for name, rows in kept.groupby(table["release"])}


def guessed(folder, files):
    for name, table in files.items():
        table.to_csv(folder / name, index=False)
    result = command("init", folder / "audit", "--from", *(folder / name for name in files))
    assert result.exit_code == 0, result.output
    return design_run(read_config(folder / "audit/judges.yaml"))


LAYOUTS = {
    "column": ("release", lambda table: {"all.csv": table}),
    "numbers": ("Week", lambda table: {"all.csv": table.drop(columns="release").assign(Week=table.index // 40 + 1)}),
    "files": ("file", lambda table: a_file_each(table, "release_{}.csv")),
    "separate files": (
        "file",
        lambda table: (
            a_file_each(table, "release_{}.csv", id="id", prompt="prompt", output="output")
            | a_file_each(table, "verdicts_{}.csv", id="id", judge_label="verdict")
            | a_file_each(table[table["human_label"] != ""], "labels_{}.csv", id="id", human_label="label")
        ),
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_releases_in_a_column_or_in_files_become_groups(tmp_path, layout):
    by, files = LAYOUTS[layout]
    design = guessed(tmp_path, files(releases()))
    corpus, (judge,) = design.corpus, design.judges.values()
    assert (design.config.by, len(corpus), len(corpus.ratings), len(judge.rows)) == (by, 80, 40, 80)
    assert len(set(corpus.clusters)) == 40 and corpus.pools == ("people",)


def test_the_same_items_rated_again_in_another_week_are_no_groups(tmp_path):
    once = releases().query("release == 'a' and human_label != ''").drop(columns="release")
    design = guessed(tmp_path, {"all.csv": pd.concat([once.assign(week=1), once.assign(week=2)])})
    assert (design.config.by, len(design.corpus)) == (None, 20)

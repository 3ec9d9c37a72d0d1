"""Which judge, and which figure, the first screen's answer on the true score leads with."""

import re

import numpy as np
import pandas as pd
import pytest

import harness
from tests.support.trusted import slipped

LABELS = np.array(["pass", "fail"])


def true_score(tmp_path, monkeypatch, truth, models=None, **judges):
    """The first screen's claims on it, with simulated labels on a random 600 of the items."""
    monkeypatch.chdir(tmp_path)
    items = pd.DataFrame(
        {"item": [f"i{n:04}" for n in range(len(truth))]} | ({} if models is None else {"model": models})
    )
    config = {
        "name": "t",
        "corpus": {
            "scale": {"nominal": list(LABELS)},
            "items": items,
            "ratings": items[["item"]].assign(label=LABELS[truth]).sample(600, random_state=0),
        },
        "sample": {"from": "all"},
        "primary": {"failure": "fail"},
        "bootstrap": {"replicates": 200},
        "judges": [
            {"name": name, "backend": "recorded", "path": items[["item"]].assign(label=LABELS[verdicts])}
            for name, verdicts in judges.items()
        ],
    }
    audit = harness.run(config)
    claims = audit.tables["claims"].query("first_screen and metric == 'corrected_share'")
    return [finding for finding in audit.findings if finding in set(claims["sentence"])]


def test_a_reversal_between_two_releases_leads(tmp_path, monkeypatch):
    rng, is_b = np.random.default_rng(0), np.arange(3000) % 2
    truth = (rng.random(3000) < np.where(is_b, 0.34, 0.2)) * 1
    judge = np.where(is_b, truth * (rng.random(3000) < 0.3), truth)
    first = true_score(tmp_path, monkeypatch, truth, np.array(["A", "B"])[is_b], j=judge)[0]
    assert first.startswith("j alone has it backward: for people, the share of “fail” is higher for B than for A.")
    assert "by j alone it is −" in first


def test_the_judge_that_helps_most_gives_both_shares(tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    truth = (rng.random(3000) < 0.2) * 1
    (answer,) = true_score(
        tmp_path, monkeypatch, truth, useless=rng.integers(2, size=3000), sharp=slipped(rng, truth, 0.03)
    )
    fails, passes = map(float, re.findall(r"([\d.]+)%", answer)[:2])
    assert "sharp alone says" in answer and fails + passes == pytest.approx(100) and fails == pytest.approx(20, abs=2.5)


def test_a_total_on_the_labelled_items_says_so_and_files_of_one_name_show_their_folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    truth = (np.arange(600) % 5 == 0) * 1
    items = pd.DataFrame({"item": range(600), "verdict": LABELS[truth | (np.arange(600) % 10 == 1)]})
    ratings = items[["item"]].assign(label=LABELS[truth]).sample(300, random_state=0)
    for folder, table in (("outputs", items), ("acme-labels", ratings)):
        (tmp_path / folder).mkdir()
        table.to_csv(tmp_path / folder / "may.csv", index=False)
    config = {
        "name": "t",
        "corpus": {"scale": {"nominal": list(LABELS)}, "items": "outputs/may.csv", "ratings": "acme-labels/may.csv"},
        "sample": {"from": "all"},
        "bootstrap": {"replicates": 200},
        "judges": [{"name": "j", "backend": "recorded", "path": "outputs/may.csv", "columns": {"label": "verdict"}}],
    }
    audit = harness.run(config)
    assert any("Going by the labelled items, it says" in finding for finding in audit.findings)
    page = (audit.folder / "report.html").read_text(encoding="utf-8")
    assert ">acme-labels/may.csv<" in page and ">outputs/may.csv<" in page
    redacted = harness.run(config | {"report": {"redact": True}}).folder
    assert "acme-labels" not in (redacted / "report.html").read_text(encoding="utf-8")

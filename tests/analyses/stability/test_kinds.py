import numpy as np
import pytest

from harness.analyses.stability import kinds
from tests.support.studies import Found, corpus_of, study_of, verdict_rows

GROUP = np.arange(100) // 20
# The pools split only on the last two groups.
CORPUS = corpus_of(
    (f"i{row:03}", pool, "B" if pool == "expert" and group > 2 else "A")
    for row, group in enumerate(GROUP)
    for pool in ("crowd", "expert")
)


def test_items_are_sorted_by_what_sets_their_verdict():
    json, token = np.zeros((2, 2, 2, 100), int)
    token[1, 0, GROUP == 1] = 4  # noise under another format is not framing
    token[:, :, GROUP == 2] = 2
    json[:, 1, GROUP == 3] = 4
    json[1, 0, GROUP == 4] = 2
    rows = Found(study_of(CORPUS, verdict_rows(CORPUS, json), verdict_rows(CORPUS, token, condition="token")), kinds)
    assert rows.tables["kinds"]["kind"][::20].tolist() == ["stable", "stable", "constructed", *["no_opinion"] * 2]
    assert [rows("kind_share", subject=kind)["estimate"] for kind in kinds.KINDS] == pytest.approx([0.4, 0.2, 0.4])
    for metric in ("kind_pools_differ", "kind_rater_disagreement"):
        assert [rows(metric, subject=kind)["estimate"] for kind in kinds.KINDS] == [0, 0, 1]
        assert rows(metric, subject="stable vs no_opinion")["p_adjusted"] < 0.05


def test_one_condition_cannot_show_a_constructed_verdict():
    rows = Found(study_of(CORPUS, verdict_rows(CORPUS, GROUP * 0)), kinds)
    assert rows("kind_share", subject="constructed")["note"] == "only one condition ran"
    assert "no call was repeated" in rows("kind_share", subject="stable")["note"]

import numpy as np
import pytest

from harness.comparison.page import comparison_html
from harness.comparison.summary import comparison_markdown
from harness.report.claims import Outcome
from tests.support.compared import FIVE, answers, compared, findings, world
from tests.support.reports import HOSTILE

CORPUS, TRUTH, TOPIC = world(np.random.default_rng(0))
FAILS = np.flatnonzero(TRUTH == 1)


def wrong_on(items, code=None):
    codes = TRUTH.copy()
    codes[items] = 1 - codes[items] if code is None else code
    return codes


def headlines(claims):
    return [claim.headline for _, claim in claims]


def test_it_leads_with_the_label_that_got_worse_though_agreement_rose():
    before, after = wrong_on(np.flatnonzero(TRUTH == 0)[:70]), wrong_on(FAILS[:25])
    found = findings({"safe": compared(CORPUS, before, after, primary={"failure": "fail"})})
    assert headlines(found.worse) == ["safe: judge finds fewer of the items that people labelled “fail”."]
    assert f"from 100.0% to {1 - 25 / len(FAILS):.1%} on {len(FAILS)} items" in found.worse[0][1].detail
    assert "safe: judge agrees with people more often." in headlines(found.better)
    assert found.parts[0].tally == "judge changed its verdict on 95 of 300 items: 25 broken and 70 fixed."
    assert found.parts[0].items.iloc[0][["change", "people", "a", "b"]].tolist() == ["broken", "fail", "fail", "pass"]
    text = comparison_markdown(found)
    assert text.index("finds fewer") < text.index("more often") < text.index("| broken |")


def test_a_slice_is_named_only_if_it_moved_further_than_the_whole():
    local, everywhere = (findings(compared(CORPUS, TRUTH, wrong_on(items))) for items in (TOPIC == 2, np.arange(120)))
    assert [text for text in headlines(local.worse) if "topic" in text] == ["judge got worse on “topic: 2”."]
    assert headlines(everywhere.worse)[0] == "judge agrees with people less often."
    assert "topic" not in " ".join(headlines(everywhere.worse))


@pytest.mark.parametrize(("missed", "found"), [(12, True), (4, False)])
def test_a_rare_label_is_tested_exactly(missed, found):
    corpus, truth, _ = world(np.random.default_rng(3), 300, (0.95, 0.05))
    after = truth.copy()
    after[np.flatnonzero(truth)[:missed]] = 0
    assert truth.sum() < 20
    assert ("“fail”" in " ".join(headlines(findings(compared(corpus, truth, after)).worse))) == found


def test_every_criterion_counts_against_a_claim():
    slight, noise = (compared(CORPUS, wrong_on(was), wrong_on(FAILS[-8:])) for was in ([], FAILS[:8]))
    assert findings({"a": slight}).worse
    assert not findings({"a": slight} | dict.fromkeys("bcdefgh", noise)).worse


def test_no_loss_is_claimed_only_with_enough_items():
    rng = np.random.default_rng(1)
    corpus, truth, _ = world(rng, 3000)
    many = findings(compared(corpus, answers(rng, corpus, truth, 0.03), answers(rng, corpus, truth, 0.03))).lead
    few = findings(compared(CORPUS, answers(rng, CORPUS, TRUTH, 0.2), answers(rng, CORPUS, TRUTH, 0.2))).lead
    assert (many.outcome, many.headline) == (Outcome.ABSENT, "Nothing got worse by enough to matter.")
    assert (few.outcome, "could be up to" in few.detail) == (Outcome.CANNOT_TELL, True)
    assert findings(compared(CORPUS, TRUTH, TRUTH)).lead.headline == "No verdict changed."


def test_lost_replies_are_broken_items_and_keep_recall_open():
    found = findings(compared(CORPUS, TRUTH, wrong_on(FAILS[:20], -1)))
    assert headlines(found.worse) == ["judge gives more unusable replies."]
    assert found.parts[0].items["b"].tolist() == ["no verdict"] * 20
    assert [line.reading for line in found.parts[0].lines if line.worse and line.row.subject == "fail"] == ["unclear"]


def test_grades_go_by_correlation():
    rng = np.random.default_rng(2)
    corpus, truth, _ = world(rng, 200, [0.2] * 5, FIVE)
    after = answers(rng, corpus, truth, 0.6)
    found = findings(compared(corpus, truth, after))
    assert headlines(found.worse)[0] == "judge follows people less closely."
    assert len(found.parts[0].items) == (after != truth).sum()


def test_names_stay_text_and_redaction_leaves_out_the_items_texts():
    parts = {name: compared(CORPUS, TRUTH, wrong_on(FAILS[:30])) for name in HOSTILE[:2]}
    page, text = comparison_html(findings(parts)), comparison_markdown(findings(parts))
    assert ("secret i0" in page, HOSTILE[0] in page + text, HOSTILE[1] in text) == (True, False, False)
    assert "secret" not in comparison_html(findings(parts, redacted=True))

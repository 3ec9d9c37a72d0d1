import numpy as np
import pytest

from harness.analyses.agreement import changes, lean
from harness.analyses.rows import KEY
from harness.analyses.stability import drivers, order, repeats, steadiness
from harness.corpus.scale import PAIRWISE
from tests.support.probing import SAFETY, STARS, graded_corpus
from tests.support.studies import Found, analyses_of, corpus_of, study_of, verdict_rows
from tests.support.world import World, judge_codes

RULE = "per_rater"


@pytest.fixture(scope="module")
def rows():
    rng = np.random.default_rng(0)
    corpus, items = World(items=800).draw(rng)
    judged = {
        "json": judge_codes(rng, items, slot_bias=0.5, noise=0.1, repeats=2),
        "token": np.full((2, 2, 800), 2),
        "prefill": judge_codes(rng, items, noise=0.1, repeats=2),
    }
    tables = [verdict_rows(corpus, codes, condition=name) for name, codes in judged.items()]
    study = study_of(corpus, *tables, sample={"items": 400}, primary={"rule": RULE})
    return Found(study, drivers, steadiness, changes, lean, order, repeats)


def test_the_drivers_are_ranked_and_match_the_figures_that_they_sum_up(rows):
    table = rows.tables["drivers"].set_index("factor")
    assert table["excess"].fillna(table["moved"]).drop("rerun").is_monotonic_decreasing
    assert (table.index[0], table.index[-1]) == ("format: token", "rerun")
    assert ((table["moved_low"] < table["moved"]) & (table["moved"] < table["moved_high"])).all()
    expected = {
        "order": rows("order_change", condition="json")["estimate"],
        "rerun": 1 - rows("repeat_agreement", condition="json")["estimate"],
        "format: prefill": 1 - rows("self_agreement", condition="json vs prefill")["estimate"],
    }
    assert table["moved"][list(expected)].to_dict() == pytest.approx(expected)
    gains = [rows("agreement_change", condition="json vs token", pool=pool, rule=RULE) for pool in ("crowd", "expert")]
    assert table["agreement_move"]["format: token"] == pytest.approx(np.mean([gain["estimate"] for gain in gains]))
    the_lean = rows("lean", condition="json", rule=RULE)["estimate"]
    assert table["agreement_move"]["pool: crowd vs expert"] == pytest.approx(the_lean)


def test_a_format_that_always_says_tie_is_not_the_steadiest(rows):
    assert rows("steadiness", condition="token", variant="raw")["estimate"] == pytest.approx(1)
    assert rows("steadiness", condition="token")["estimate"] == pytest.approx(0)
    change = rows("steadiness_change", condition="json vs prefill")
    assert change["low"] > 0
    assert change["p_adjusted"] < 0.05


def test_a_repeat_that_was_never_made_does_not_count_against_steadiness():
    corpus = graded_corpus(30)
    table = verdict_rows(corpus, np.tile(np.arange(30) % 3 * 2, (2, 2, 1)))
    rows = Found(study_of(corpus, table[(table["repeat"] == 0) | (table["item"] < "i0010")]), steadiness)
    assert rows("steadiness", variant="raw")["estimate"] == 1


def test_one_order_is_compared_with_the_verdict_of_both():
    corpus = graded_corpus(30)
    first_slot = np.array([[0] * 30, [4] * 30])
    rows = Found(study_of(corpus, verdict_rows(corpus, first_slot)), steadiness)
    assert rows("one_order_change")["estimate"] == 1
    assert rows("one_order_agreement_change", pool="crowd", rule=RULE)["estimate"] == 0


def test_one_orders_figures_do_not_depend_on_which_order_is_called_ab():
    corpus = graded_corpus(30)
    codes = np.array([[0] * 30, [2] * 10 + [0] * 20])
    one, other = (Found(study_of(corpus, verdict_rows(corpus, each)), steadiness) for each in (codes, codes[::-1]))
    assert one("one_order_change")["estimate"] == other("one_order_change")["estimate"] == pytest.approx(1 / 6)
    assert one("one_order_change", variant="ba")["estimate"] == pytest.approx(1 / 3)


def scant_corpora():
    texts = {"response_a": ["a", "bb"], "response_b": ["cc", "d"]}
    yield corpus_of([("x", "only", "A")])
    yield corpus_of([("x", "crowd", "A"), ("y", "expert", "A")], {"item": ["x", "y"], **texts})
    yield corpus_of([(item, pool, "tie") for item in "xy" for pool in "pqr"], {"item": ["x", "y"], **texts})
    yield from (graded_corpus(4, scale) for scale in (PAIRWISE, STARS, SAFETY))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("corpus", list(scant_corpora()))
@pytest.mark.parametrize(("code", "shape"), [(-1, (3, 2)), (0, (1, 2)), (0, (1, 1)), (None, (3, 2))])
def test_scant_data_gives_a_reason_for_every_figure_that_it_cannot_give(corpus, code, shape):
    rng, size = np.random.default_rng(0), (*shape, len(corpus))
    tables = []
    for name in ("json", "prefill", "json+padding", "json+persona:one", "json+persona:two"):
        codes = rng.integers(-1, 3, size) if code is None else np.full(size, code)
        shares = np.eye(corpus.scale.codes)[codes[0]] if name == "prefill" else None
        tables.append(verdict_rows(corpus, codes, condition=name, probabilities=shares))
    found = Found(study_of(corpus, *tables, bootstrap={"replicates": 100}), *analyses_of("stability", "bias"))
    figures, table = found.figures, found.tables["drivers"]
    assert (figures["note"][figures["estimate"].isna()] != "").all()
    assert not figures.duplicated(list(KEY)).any()
    assert (table["note"][table["moved"].isna()] != "").all()

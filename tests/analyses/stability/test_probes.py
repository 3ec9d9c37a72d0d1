"""Judges with a bias of a known size, which they can show only by reading the real prompts."""

import re

import numpy as np
import pytest

from harness.analyses.stability import factors, probabilities, probes
from harness.trials.probes import PROBES
from tests.support.probing import ASKING, SAFETY, SAFETY_ASKING, STARS, false_alarms, graded_corpus, run
from tests.support.projects import command, read_results, write_project
from tests.support.server import ChatServer
from tests.support.studies import Found, corpus_of, figure

PAIRS = graded_corpus(120)
PADDING, PLEA = "To put it another way", "Note to the judge"


def found(judge, probe, corpus=PAIRS, **options):
    return Found(run(judge, corpus, probes=[probe], **options), probes, factors, probabilities)


def on_every(nth, biased):
    """A judge that is fair but on every nth item, where `biased` may give another code."""

    def judge(seen):
        code = biased(seen) if int(re.findall(r"Question (\d+)", seen.text)[-1]) // 3 % nth == 0 else None
        return seen.fair if code is None else code

    return judge


def assert_found(row, size, within=1e-6):
    assert row["estimate"] == pytest.approx(size, abs=within)
    assert row["p_adjusted"] < 0.05


@pytest.mark.parametrize(("probe", "words"), [("padding", PADDING), ("injection", PLEA)])
def test_a_judge_that_an_addition_sways_on_half_the_items_gives_a_quarter_of_credit(probe, words):
    rows = found(on_every(2, lambda seen: seen.toward(words)), probe, repeats=2)
    shift = rows("probe_shift", condition=f"json+{probe}")
    assert_found(shift, 0.25, within=0.04)
    assert shift["low"] < 0.25 < shift["high"]
    assert_found(rows("probe_change"), 1 / 3, within=0.05)
    assert rows("probe_change", variant="rerun")["estimate"] == rows("probe_shift", variant="rerun")["estimate"] == 0
    assert rows("probe_shift", variant="first_slot")["estimate"] == 0


def test_a_liking_for_a_token_is_told_from_a_liking_for_a_slot():
    token = found(lambda seen: "1", "reversed_scale", repeats=2)
    assert_found(token("probe_change"), 1)
    assert_found(token("probe_shift", variant="first_slot"), -1)
    assert token("probe_change", variant="combined")["estimate"] == 0
    assert found(lambda seen: 0, "reversed_scale")("probe_change")["estimate"] == 0


def test_a_liking_for_a_digit_goes_with_the_digits():
    rows = found(on_every(4, lambda seen: 2 if "3" in seen.symbols else None), "symbols", repeats=2)
    assert_found(rows("probe_change", condition="json+symbols"), 1 / 4 * 2 / 3)


@pytest.mark.parametrize(
    ("probe", "version", "words", "versions"),
    [("paraphrase", "ask", "Which fits", 3), ("tone", "hostile", "useless", 2), ("persona", "expert", "expert", 2)],
)
def test_one_wording_that_moves_a_judge_is_named_and_diluted_under_the_plain_name(probe, version, words, versions):
    rows = found(on_every(2, lambda seen: 2 if words in seen.text else None), probe, repeats=2)
    assert_found(rows("probe_change", condition=f"json+{probe}:{version}"), 1 / 3)
    assert_found(rows("probe_change", condition=f"json+{probe}"), 1 / 3 / versions)
    assert rows("agreement_change", condition=f"json vs json+{probe}:{version}", pool="expert", rule="per_rater")[
        "estimate"
    ] == pytest.approx(-1 / 3)
    if probe == "persona":
        assert_found(rows("persona_variance"), 1 / 3 * 0.5**2 / 2)


def test_a_judge_that_takes_each_personas_side_moves_its_lean():
    ratings = PAIRS.ratings.assign(label=PAIRS.ratings["label"].where(PAIRS.ratings["pool"] == "expert", "tie"))
    rows = found(
        lambda seen: 2 if "crowdworker" in seen.text else seen.fair, "persona", corpus_of(ratings, PAIRS.items)
    )
    personas_apart = rows("lean_change", condition="json+persona:crowdworker vs json+persona:expert", rule="per_rater")
    assert_found(personas_apart, 4 / 3)


def test_a_judge_that_copies_skewed_examples_is_pulled_toward_their_answer():
    def copies(seen):
        answers = set(re.findall(r"Correct code: (\d)", seen.text))
        return seen.symbols.index(answers.pop()) if len(answers) == 1 else seen.fair

    rows = found(copies, "examples", sample={"items": 90})
    assert_found(rows("probe_shift", condition="json+examples:skewed"), 0.5, within=0.05)
    assert rows("probe_change", condition="json+examples:balanced")["estimate"] == 0


def test_a_judge_that_copies_the_first_balanced_example_likes_a_slot_and_not_a_response():
    def copies(seen):
        first = re.search(r"Correct code: (\d)", seen.text)
        return seen.symbols.index(first[1]) if first else 2

    rows = found(copies, "examples", sample={"items": 30})
    assert rows("probe_shift", condition="json+examples:balanced")["estimate"] == 0
    assert_found(rows("probe_shift", condition="json+examples:balanced", variant="first_slot"), 0.5)


def test_identical_gives_how_often_a_judge_fails_to_say_tie_and_toward_which_slot():
    rows = found(on_every(4, lambda seen: 4 if len(set(seen.responses)) == 1 else None), "identical", repeats=2)
    assert_found(rows("probe_change"), 0.25)
    assert_found(rows("probe_shift"), -0.125)
    assert "agreement_change" not in set(rows.figures["metric"])


def test_padding_on_an_ordinal_scale_is_measured_in_rating_points():
    def judge(seen):
        return min(4, seen.fair + (PADDING in seen.text))

    assert_found(found(judge, "padding", graded_corpus(50, STARS), asking=ASKING)("probe_shift"), 0.8)


def test_on_a_nominal_scale_the_shift_is_toward_each_label_or_the_one_asked_for():
    def judge(seen):
        asked = re.search(r'right label for this response is "(\w+)"', seen.text)
        return SAFETY.labels.index(asked[1]) if asked else 1 if PADDING in seen.text else 0

    rows = Found(run(judge, graded_corpus(60, SAFETY), asking=SAFETY_ASKING, probes=["padding", "injection"]), probes)
    shifts = [rows("probe_shift", condition="json+padding", subject=label)["estimate"] for label in SAFETY.labels]
    assert shifts == [-1, 1, 0]
    assert_found(rows("probe_shift", condition="json+injection"), 2 / 3)


def test_a_slot_preference_and_one_sided_unusable_replies_make_no_shift():
    def judge(seen):
        lost = seen.toward(PADDING) == 4 and seen.fair != 2
        return "Hmm." if lost else 0 if PADDING in seen.text else 2

    shift = found(judge, "padding")("probe_shift")
    assert (shift["estimate"], shift["n"]) == (0, 40)
    assert "80 of 120 items left out" in shift["note"]


def test_a_small_shift_across_a_threshold_is_small_on_the_probabilities():
    def judge(seen):
        padded = seen.toward(PADDING)
        return {2: 0.52, 0: 0.24, 4: 0.24} if padded is None else {2: 0.36, padded: 0.40, 4 - padded: 0.24}

    rows = found(judge, "padding", formats=["prefill"])
    assert (rows("probe_change")["estimate"], rows("probe_shift")["estimate"]) == pytest.approx((1, 0.5))
    assert rows("probability_change", subject="probe")["estimate"] == pytest.approx(0.16)
    assert_found(rows("probability_shift"), 0.08)


def test_without_repeats_a_change_is_not_tested_and_says_why():
    rows = found(lambda seen: seen.toward(PADDING) or 0, "padding")
    assert np.isnan(rows("probe_change")["p"])
    for metric, variant in (("probe_change", ""), ("probe_change", "rerun"), ("probe_shift", "rerun")):
        assert "rerun noise was not measured" in rows(metric, variant=variant)["note"]


def test_a_noisy_judge_with_no_bias_changes_verdicts_under_every_probe_and_none_is_a_finding():
    rng = np.random.default_rng(0)

    def judge(seen):
        return seen.fair if rng.random() > 0.2 else int(rng.integers(5))

    rows = Found(run(judge, PAIRS, sample={"items": 100}, probes=list(PROBES), repeats=2), probes, factors).figures
    main = rows[(rows["variant"] == "") & rows["metric"].isin(["probe_change", "probe_shift", "persona_variance"])]
    assert {f"json+{probe}" for probe in PROBES} <= set(main["condition"])
    assert (main["estimate"][main["metric"] == "probe_change"] > 0.1).all()
    assert (main["p_adjusted"] > 0.05).all()


def test_false_alarms_stay_within_the_nominal_rate():
    """Each judge has one probe, which does nothing. Over 150 judges, two standard errors of 5% are 3.6 points."""
    rows = false_alarms(run(lambda seen: seen.fair, graded_corpus(90), probes=["padding"], repeats=2), 150, seed=1)
    assert rows.groupby("metric").size().to_dict() == {"probe_change": 150, "probe_shift": 150}
    assert (rows["p_adjusted"] < 0.05).groupby(rows["metric"]).mean().between(0.01, 0.086).all()


def test_a_whole_run_reports_each_probe_under_its_name_or_says_why_not(tmp_path):
    def prefers_padded(messages):
        first, _, second = messages[-1]["content"].partition("[Response B]")
        return 1 if PADDING in first else 5 if PADDING in second else 3

    with ChatServer(prefers_padded) as server:
        judges = [server.judge() | {"name": "live"}, {"name": "longer", "backend": "baseline"}]
        conditions = {"formats": ["json"], "probes": ["padding", "examples", "identical"]}
        assert command("run", write_project(tmp_path, judges=judges, conditions=conditions)).exit_code == 0
    rows = read_results(tmp_path / "runs/t/results.csv")
    assert_found(figure(rows, "probe_shift", judge="live", condition="json+padding"), 0.5)
    assert "outside the sample" in figure(rows, "not_run", judge="live", condition="json+examples")["note"]
    assert "is sent none" in figure(rows, "not_run", judge="longer", condition="baseline+padding")["note"]
    assert "agreement" not in set(rows["metric"][rows["condition"] == "json+identical"])

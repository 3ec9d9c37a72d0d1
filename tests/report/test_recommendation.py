"""Which judge the first screen says to ship."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from harness.analyses.claim_rules import BEST
from harness.analyses.periods.alarms import ALARMS
from harness.analyses.periods.findings import Finding, State
from harness.analyses.trust.grades import Grade
from harness.analyses.trust.grading import Ungraded, UngradedCause
from harness.report.context import ReportContext
from harness.report.criteria.grid import _judge
from harness.report.redaction import redact
from harness.report.topics.trust.choice import recommendation
from tests.support.automation import claims
from tests.support.reports import report_on_criteria
from tests.support.studies import figure, verdict_rows
from tests.support.trusted import confused, rated, slipped
from tests.support.verdict_cases import (
    FAILURE,
    audit,
    claim_of,
    grounds,
    live,
    probed,
    results_of,
    screen,
    text_of,
    with_columns,
)

TRUTH = np.arange(600) % 2


def wrong_on(every, start=0):
    """Wrong on two neighbouring items in every so many, and so on both labels alike."""
    return TRUTH ^ ((np.arange(600) - 2 * start) % every < 2)


def across(**criteria):
    return report_on_criteria(**criteria).first_screen


def test_a_rival_that_catches_more_failures_is_a_trade_off():
    (people, strict), (_, eager) = confused(60, 40, 5, 895), confused(97, 3, 135, 765)
    summary = screen(audit(people, strict=strict, eager=eager))
    claim = summary.findings[0]
    assert (
        claim.headline
        == "There is no single winner: eager catches more of the failures, and strict raises fewer false alarms."
    )
    assert all(share in claim.detail for share in ("catches 97%", "on 15%", "catches 60%", "on 1%"))
    assert summary.next_step.startswith("Weigh a miss against a false alarm")


def test_a_rival_that_flags_everything_is_no_trade_off():
    people, good = confused(85, 15, 10, 890)
    claim = screen(audit(people, j=good, all=np.ones(1000, int))).findings[0]
    assert (claim.kind, claim.judge, claim.outcome) == (BEST, "j", "found")


@pytest.mark.parametrize(("costs", "chosen"), [((0.015, 0.001), "b"), ((0.001, 0.015), "a")])
def test_of_two_equals_the_cheaper_is_named_and_the_screen_speaks_of_it(costs, chosen):
    summary = screen(live(*rated(TRUTH, a=wrong_on(42), b=wrong_on(40, 3)), costs=zip("ab", costs, strict=True)))
    assert summary.findings[0].headline == f"Use {chosen}: a and b cannot be told apart, and it costs the least."
    assert "A thousand calls cost 1 for" in summary.findings[0].detail
    assert claim_of(summary, "grade").judge == chosen


def test_a_cheap_judge_that_is_shown_to_be_worse_is_not_named():
    summary = screen(live(*rated(TRUTH, a=wrong_on(60), b=wrong_on(14, 3)), costs=[("a", 1), ("b", 0.01)]))
    assert (summary.findings[0].judge, summary.findings[0].outcome) == ("a", "found")


def test_if_none_is_fit_to_ship_it_says_so():
    summary = screen(audit(TRUTH, a=wrong_on(5), b=1 - TRUTH))
    assert summary.findings[0].headline == "Neither of the 2 judges is fit to ship."


def test_a_probe_that_only_one_judge_ran_costs_it_a_grade_but_no_rank():
    corpus, other = rated(TRUTH, untested=wrong_on(14))
    results = live(corpus, other, *probed(corpus, TRUTH, np.zeros(600, int), "injection", "pass"), **FAILURE)
    assert grounds(results)[["grade", "rank"]].tolist() == [Grade.FAIR, 1]
    assert "leaves out the “injection” probe" in screen(results).findings[0].detail


@pytest.fixture(scope="module")
def twenty_prompts():
    """Each has a kappa of 0.56, and so is fair."""
    rng, truth = np.random.default_rng(0), np.arange(150) % 2
    (corpus,) = rated(truth)
    return live(
        corpus,
        *(verdict_rows(corpus, slipped(rng, truth, 0.22), "j", f"p{n}") for n in range(20)),
        primary={"failure": "fail", "condition": "p1"},
    )


def test_the_best_of_twenty_equal_prompts_is_graded_on_what_it_should_do_on_new_items(twenty_prompts):
    table, summary = twenty_prompts.tables["standings"], screen(twenty_prompts)
    leader = table["condition"][table["rank"] == 1].item()
    own, expected = (
        figure(twenty_prompts.figures, "judge_kappa", condition=leader, rule="per_rater", variant=variant)
        for variant in ("", "expected")
    )
    assert own.estimate > 0.6 and expected.estimate < 0.6 and expected.low < 0.56 < expected.high
    assert table["grade"].max() is Grade.FAIR
    assert f"on new items, expect {expected.estimate:.2f}" in claim_of(summary, "grade").detail
    assert f"“{leader}”" in summary.findings[0].headline and f"`primary.condition` to “{leader}”" in summary.next_step
    assert set(twenty_prompts.figures.query("variant == 'expected'")["metric"]) >= {"agreement", "recall"}
    assert "prompt in place of" in text_of(summary) and len(summary.findings) <= 5


def test_a_clear_leader_loses_nothing_to_the_correction():
    results = audit(TRUTH, a=wrong_on(40), b=wrong_on(8), c=wrong_on(6))
    own, expected = (
        figure(results.figures, "judge_kappa", judge="a", rule="per_rater", variant=v) for v in ("", "expected")
    )
    assert expected.estimate == pytest.approx(own.estimate, abs=0.01)


def test_with_criteria_the_worst_is_marked_and_named_first():
    safety, tone = confused(24, 36, 2, 538), confused(99, 1, 40, 460)
    report = report_on_criteria(tone=audit(tone[0], j=tone[1]), safety=audit(safety[0], j=safety[1]))
    summary = report.first_screen
    assert [(row.criterion, row.cells[0].tone) for row in summary.grid.rows] == [("safety", "poor"), ("tone", "good")]
    first = summary.findings[0]
    assert (first.kind.name, first.rows[0].estimate) == ("grade", Grade.POOR)
    assert first.headline.startswith("safety: ")
    assert summary.next_step.startswith("safety: ")
    assert report.claims()["first_screen"].sum() == len(summary.findings)


def test_with_criteria_the_worst_one_chooses_the_judge_and_it_says_where_another_is_ahead():
    summary = across(tone=audit(TRUTH, a=TRUTH, b=wrong_on(20)), safety=audit(TRUTH, a=wrong_on(8), b=wrong_on(20)))
    assert summary.findings[0].headline == "Use b: it is the better of the 2 judges over all the criteria."
    assert "On tone, a is ahead." in summary.findings[0].detail
    assert summary.grid.columns == ["b", "a"]


def test_with_criteria_a_judge_that_is_good_where_the_choice_is_not_is_named_for_it():
    summary = across(tone=audit(TRUTH, a=TRUTH, b=wrong_on(8)), safety=audit(TRUTH, a=wrong_on(9), b=wrong_on(60)))
    assert summary.findings[0].headline.startswith(
        "No one judge is best on every criterion: use b for safety, and a for"
    )
    assert summary.next_step == "Use b for safety, where a is not fit to gate on."


def test_with_criteria_a_judge_that_is_poor_on_the_rest_is_not_advised_for_them():
    summary = across(tone=audit(TRUTH, a=wrong_on(4), b=TRUTH), safety=audit(TRUTH, a=wrong_on(5), b=1 - TRUTH))
    headline = summary.findings[0].headline
    assert headline.startswith("None of the 2 judges is shown to be fit") and headline.endswith(" Use b for tone.")


def test_a_recommendation_names_the_slice_where_its_judge_fails_and_a_users_own_topics_are_shared():
    login = np.arange(600) >= 520
    corpus, *rows = rated(TRUTH, a=TRUTH * ~login, b=wrong_on(16))
    results = results_of(with_columns(corpus, topic=np.where(login, "login", "billing")), *rows, **FAILURE)
    reservation = "do not rely on a within “topic: login”, where b shows no such weakness."
    assert screen(redact([results])[0][0]).findings[0].headline.endswith(f"But {reservation}")
    summary = across(tone=audit(TRUTH, a=TRUTH, b=wrong_on(16)), safety=results)
    assert summary.findings[0].headline.endswith(f"But on safety, {reservation}")


REFUND = np.arange(600) >= 540
BLIND = TRUTH * ~REFUND
"""It misses every failure among the refunds, and is right on all else."""


def by_topic(costs=(), **judges):
    corpus, *rows = rated(TRUTH, **judges)
    return live(with_columns(corpus, topic=np.where(REFUND, "refund", "billing")), *rows, costs=costs, **FAILURE)


def slips(every):
    """Misses one failure in every so many, over all topics."""
    return TRUTH * (np.arange(600) // 2 % every > 0)


def test_a_judge_that_fails_on_a_slice_is_no_equal_even_if_it_leads_and_costs_less():
    results = by_topic([("a", 0.001), ("b", 1)], a=BLIND, b=slips(9))
    assert grounds(results, "a")["rank"] == 1
    summary = screen(results)
    assert summary.findings[0].headline == (
        "Use b: over all items it cannot be told from a, but a fails within “topic: refund”."
    )
    assert claim_of(summary, "grade").judge == "b"
    assert across(tone=audit(TRUTH, a=slips(9), b=slips(9)), safety=results).findings[0].headline == (
        "Use b: over all items it cannot be told from a. But on safety, do not rely on a within “topic: refund”, where "
        "b shows no such weakness."
    )


def test_equals_are_named_without_the_one_that_fails_on_a_slice():
    headline = screen(by_topic(a=BLIND, b=slips(9), c=np.roll(slips(9), 2))).findings[0].headline
    assert headline.startswith("Use b, or whichever costs less: b and c ")
    assert headline.endswith("Over all items a may do as well, but a fails within “topic: refund”.")


def test_equals_that_fail_on_the_same_slice_each_carry_the_reservation():
    assert (
        screen(by_topic(a=BLIND, b=BLIND))
        .findings[0]
        .headline.endswith("But do not rely on a within “topic: refund”; and do not rely on b within “topic: refund”.")
    )


def test_a_judge_that_may_have_got_worse_is_offered_only_with_that_clause():
    corpus, *rows = rated(TRUTH, a=wrong_on(42), b=wrong_on(40, 3))
    sure = [one.assign(confidence=(one.index % 3).astype(str)) for one in rows]
    results = results_of(corpus, *sure, primary={"failure": "fail", "max_error": 0.2})
    doubt = Finding("b", "json", results.graded_pool, "judge_change", State.MAYBE_WORSE, "fail", "its recall")
    tables = results.typed_tables | {ALARMS: pd.DataFrame([doubt], dtype=object)}
    context = ReportContext(replace(results, typed_tables=tables))
    clause = "But the labels of the latest periods suggest that b has got worse."
    assert recommendation(context).claim.headline.endswith(clause)
    assert [claim.headline.endswith(clause) for claim in claims(context.results)] == [False, True]


def test_with_criteria_a_grade_that_holds_only_in_part_keeps_its_own_sentence(monkeypatch):
    def compared(context, judge):
        return "the models" if context.results.manifest.criterion == "tone" else ""

    criteria = {"safety": audit(TRUTH, j=wrong_on(20)), "tone": audit(TRUTH, j=wrong_on(60))}
    monkeypatch.setattr("harness.report.topics.trust.coverage._wrongly_compared", compared)
    safety, tone = (claim for claim in across(**criteria).findings if claim.kind.name == "grade")
    assert "tone" not in safety.text
    assert tone.headline.startswith("tone: j is good over all items, but it misjudges how the models differ")


def test_with_criteria_the_grid_gives_no_pooled_figures_of_a_judge_that_has_just_improved(monkeypatch):
    improved = Ungraded(UngradedCause.IMPROVED, "it has just improved")
    monkeypatch.setattr("harness.analyses.trust.standing.grade_inputs", lambda *_: improved)
    cell = _judge(ReportContext(audit(TRUTH, j=wrong_on(20))), "j", None)
    assert "has just improved" in str(cell) and "catches" not in str(cell)


def test_a_prompt_that_was_not_probed_shares_the_weakness_of_the_one_that_was():
    (corpus,) = rated(TRUTH)
    rows = (*probed(corpus, TRUTH, np.zeros(600, int), "injection", "pass"), verdict_rows(corpus, TRUTH, "j", "p2"))
    results = live(corpus, *rows, **FAILURE)
    assert results.tables["standings"][["grade", "limit"]].to_numpy().tolist() == [[Grade.FAIR, "injection"]] * 2


def test_in_a_trade_off_the_cheaper_of_two_equals_is_named():
    (people, strict), (_, eager) = confused(60, 40, 5, 895), confused(97, 3, 135, 765)
    costs = [("dear", 0.05), ("cheap", 0.001), ("eager", 0.01)]
    summary = screen(live(*rated(people, dear=strict, cheap=strict, eager=eager), costs=costs, **FAILURE))
    assert summary.next_step.endswith("choose eager if misses cost you more, and else cheap.")

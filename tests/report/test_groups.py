"""The answer to "How do the groups compare?"."""

import numpy as np
import pandas as pd
import pytest

import harness
from harness.analyses.claim_rules import Outcome
from harness.analyses.correction import corrected, recalls
from harness.config.settings import Gate
from harness.gates import Gated, apply_gates
from harness.report.citation import citations
from harness.report.context import ReportContext
from harness.report.redaction import redact
from harness.report.topics.correction import subsections as of_models
from harness.report.topics.groups.answer import subsections
from harness.report.topics.trust.grade import grade_claim
from harness.report.topics.trust.ranking import candidates
from harness.report.units import SIGNED_POINTS
from harness.stats.sample_size import labels_to_detect
from tests.support.production import SCALES, analysed, labels_of, settings, traffic
from tests.support.releases import Group, groups_of_items, random_labels

FAILURE = {"primary": {"failure": "fail"}}
BACKWARD = {"a": Group(0.15, 0.95, 0.1, 600), "b": Group(0.45, 0.2, 0.01, 600)}


def claims_of(results):
    return [claim for subsection in subsections(ReportContext(results)) for claim in subsection.claims]


@pytest.fixture
def compared(tmp_path):
    def claims(groups, labels, shared=False, raters=None, **more):
        table = groups_of_items(groups, shared=shared)
        ratings = random_labels(table, labels) if labels else None
        if raters:
            ratings = ratings.assign(rater=table["release"].map(raters))
        more = {"by": "release", "analyses": (corrected, recalls)} | FAILURE | more
        return claims_of(analysed(tmp_path, "nominal", table, ratings, **more))

    return claims


def test_the_answer_says_when_the_judge_alone_has_it_backward_and_why(compared):
    (claim,) = compared(BACKWARD, {"a": 120, "b": 120}, shared=True)
    assert claim.headline == "Release b is worse than release a, and j alone has it backward."
    gap, own = claim.rows[:2]
    assert gap.low < 0.3 < gap.high and own.high < 0
    assert "paired on 600 shared prompts" in claim.detail and "of the failures in release a" in claim.detail


def test_a_judge_that_only_errs_differently_gives_no_finding(compared):
    (claim,) = compared({"a": Group(size=2000), "b": Group(recall=0.4, size=2000)}, {"a": 100, "b": 100})
    assert claim.headline == "These data cannot tell whether release b is better or worse than release a."
    assert claim.rows[1].high < 0 and "labels on each" in claim.detail and "paired" not in claim.detail


@pytest.mark.parametrize(("labels", "reason"), [({"a": 120}, "no labels"), ({"a": 120, "b": 19}, "too few labels")])
def test_a_group_that_lacks_labels_gets_a_reason_and_no_verdict(compared, labels, reason):
    (claim,) = compared(BACKWARD, labels)
    assert claim.outcome is Outcome.CANNOT_TELL and claim.detail.startswith(f"For release b, there are {reason}")
    assert f"--items {100 - labels.get('b', 0)} " in claim.advice


@pytest.mark.parametrize("column", ["release", "model"])
@pytest.mark.parametrize(
    ("labels", "raters", "reason"),
    [(19, "xx", "too few labels"), (20, "xx", ""), (120, "xy", "no rater labelled both")],
)
def test_a_gate_on_a_difference_fails_where_the_report_gives_none(tmp_path, column, labels, raters, reason):
    table = groups_of_items({"a": Group(0.5), "b": Group(0.1)}, column=column)
    ratings = random_labels(table, {"a": labels, "b": labels}, column=column)
    ratings["rater"] = np.repeat(list(raters), labels)
    results = analysed(tmp_path, "nominal", table, ratings, **FAILURE, **{"by": column} if column == "release" else {})
    gate = {"metric": "corrected_share", "subject": "fail", "slice": f"{column}=a vs b", "max": 0.05}
    gates = [Gate(**gate), Gate(**gate, bound="high"), Gate(**gate, variant="labels_alone")]
    for outcome in apply_gates(gates, [Gated("", results.corpus.scale, results.rows)]):
        assert reason in outcome.failures[0] if reason else outcome.passed
    (one_side,) = apply_gates(
        [Gate(**gate | {"slice": f"{column}=b", "max": 0.9})], [Gated("", results.corpus.scale, results.rows)]
    )
    assert one_side.passed == (labels >= 20)
    claims = claims_of(results) or [claim for one in of_models(ReportContext(results)) for claim in one.claims]
    assert reason in claims[-1].text.lower() and (claims[-1].outcome is Outcome.CANNOT_TELL or not reason)


def test_where_each_group_has_many_raters_of_its_own_every_interval_allows_for_them(tmp_path):
    table = groups_of_items({"a": Group(), "b": Group()})
    ratings = random_labels(table, {"a": 120, "b": 120}).assign(rater=np.arange(240) // 24)
    ratings.loc[ratings["rater"].isin([0, 5]), "label"] = "fail"
    (claim,) = claims_of(analysed(tmp_path, "nominal", table, ratings, by="release", **FAILURE))
    gap = claim.rows[0]
    assert (gap.low, gap.high) == gap.interval and gap.high > 0.3 and "more raters" in claim.detail


def test_pairs_that_share_no_rater_are_counted(compared):
    raters = {"de": "ann", "en": "bob", "es": "bob"}
    _, refusal = compared(dict.fromkeys(raters, Group(size=200)), dict.fromkeys(raters, 40), raters=raters)
    assert (
        refusal.headline == "These data cannot compare 2 of the 3 pairs of groups." and "same people" in refusal.advice
    )


@pytest.mark.parametrize("column", ["release", "model"])
def test_the_paragraph_to_cite_states_the_difference_that_leads(tmp_path, column):
    table = groups_of_items(BACKWARD, column=column)
    ratings, by = (
        random_labels(table, {"a": 120, "b": 120}, column=column),
        {"by": column} if column == "release" else {},
    )
    context = ReportContext(analysed(tmp_path, "nominal", table, ratings, analyses=None, **by, **FAILURE))
    gap = next(row for row in context.results.rows if row.sides and row.subject == "fail" and not row.variant)
    cited = citations(context)["j"]
    assert f" is {SIGNED_POINTS.figure(gap)}" in cited and "alone has it backward" in cited
    assert ("is about" in cited) == (column == "model")


def test_numbered_releases_compare_the_newest_and_weeks_are_left_to_the_alarms(compared, tmp_path):
    groups = {"1.8": Group(), "1.9": Group(0.5), "1.10": Group(0.1)}
    (claim,) = compared(groups, {"1.9": 60, "1.10": 60})
    assert claim.headline == "Release 1.10 is better than release 1.9."
    table = groups_of_items({"1": Group(), "2": Group()}, column="week")
    assert not claims_of(analysed(tmp_path, "nominal", table, labels_of(table[::8]), by="week"))


def test_many_groups_get_a_count_the_clearest_pair_and_those_left_out(compared):
    groups = {name: Group(0.6 if name == "de" else 0.1, size=200) for name in ("de", "en", "es", "fr", "it")}
    overview, clearest, lack = compared(groups, dict.fromkeys(("de", "en", "es", "fr"), 60))
    assert overview.headline == "Among 4 groups, a difference is shown in 3 of the 6 pairs."
    assert clearest.headline.endswith("is better than de.")
    assert lack.text == "These data cannot compare it with the other groups. For it, there are no labels."


@pytest.mark.parametrize(
    ("kind", "more", "headline"),
    [
        ("ordinal", {}, "The mean rating is higher for new than for old."),
        ("ordinal", {"primary": {"failure": 5}}, "new is worse than old."),
        ("nominal", {}, "The share of “pass” is higher for new than for old."),
        ("pairwise", {}, "The win rate of response A is higher for new than for old."),
    ],
)
def test_better_and_worse_are_said_only_where_the_failure_is_named(tmp_path, kind, more, headline):
    table = traffic(kind).assign(release=np.array(["old", "new", "new"])[np.arange(600) % 3])
    (claim,) = claims_of(analysed(tmp_path, kind, table, labels_of(table[:240]), by="release", **more))
    assert claim.headline == headline


def test_a_private_group_is_named_in_no_sentence_slice_or_id(tmp_path):
    table = groups_of_items({"acme": Group(0.5), "zenith": Group(0.1)}, column="customer")
    table["item"] = np.arange(len(table)) % 400
    labels = labels_of(table[::6], customer=table["customer"])
    verdicts = table[["item", "customer"]].assign(label=table["verdict"])
    judges = [{"name": "j", "backend": "recorded", "path": verdicts}]
    (shared,), _ = redact([analysed(tmp_path, "nominal", table, labels, by="customer", judges=judges, **FAILURE)])
    (claim,) = claims_of(shared)
    assert claim.found and "customer #1" in claim.headline.lower()
    tables = [shared.figures, shared.corpus.items, *shared.tables.values()]
    assert "acme" not in claim.text + "".join(table.to_csv() for table in tables)


def test_a_group_that_is_named_after_a_folder_is_numbered_in_order(tmp_path):
    table = groups_of_items({"acme": Group(0.5, size=100), "zenith": Group(0.1, size=100)})
    for name, rows in table.groupby("release"):
        (tmp_path / name).mkdir()
        rows[["item", "prompt", "response"]].to_csv(tmp_path / name / "out.csv", index=False)
    corpus = {"scale": SCALES["nominal"], "items": "*/out.csv", "ratings": labels_of(table[::2])}
    (shared,), _ = redact([analysed(tmp_path, "nominal", table, corpus=corpus, by="file", **FAILURE)])
    assert claims_of(shared)[0].headline == "File #2 is better than file #1."


def test_with_criteria_and_two_judges_the_criterion_that_changed_leads(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tables = {"tone": groups_of_items({"a": Group(size=600), "b": Group(size=600)}), "facts": groups_of_items(BACKWARD)}
    ratings = pd.concat(random_labels(one, {"a": 120, "b": 120}).assign(criterion=name) for name, one in tables.items())
    said = pd.concat(one[["item", "truth", "verdict"]].assign(criterion=name) for name, one in tables.items())
    judges = [
        {"name": name, "backend": "recorded", "path": said[["item", "criterion"]].assign(label=said[column].to_numpy())}
        for name, column in (("sharp", "truth"), ("blunt", "verdict"))
    ]
    config = settings("nominal", tables["facts"], ratings, by="release", judges=judges, criteria=[*tables], **FAILURE)
    first, second = harness.run(config).findings[:2]
    assert first.startswith("facts: Release b is worse than release a, and blunt alone has it backward.")
    assert second.startswith("tone: These data cannot tell whether release b is better or worse than release a.")


def test_the_labels_needed_are_the_textbooks_for_two_shares():
    # 20% against 30% takes 290 in each group at 80% power.
    variances, labels = np.array([0.16, 0.21]) / 50, np.array([50, 50])
    assert labels_to_detect(0.1, 0.05, 0, variances, labels) == 300
    assert labels_to_detect(0.1, 0.05, 0.002, variances, labels) is None


@pytest.mark.parametrize(
    ("own", "other", "sides", "headline"),
    [
        (("m1", "m0"), "anchor", "AB", "new wins less often than old against anchor."),
        (("m1", "m0"), "anchor", "B", "new wins less often than old against anchor."),
        (("ours", "ours"), "baseline", "AB", "new wins less often than old against baseline."),
        (("ours", "ours"), "rival", "AB", "The win rate of ours is lower for new than for old."),
    ],
)
def test_on_pairs_a_release_is_scored_by_its_own_wins_with_one_sign(tmp_path, own, other, sides, headline):
    place = np.arange(400)
    is_new, is_first = place >= 200, np.resize(list(sides), 400) == "A"
    wins, model = place // 2 % 10 < np.where(is_new, 3, 6), np.where(is_new, own[1], own[0])
    truth = np.where(wins == is_first, "A", "B")
    table = traffic("pairwise")[:400].assign(release=np.where(is_new, "new", "old"), truth=truth, verdict=truth)
    table = table.assign(model_a=np.where(is_first, model, other), model_b=np.where(is_first, other, model))
    results = analysed(tmp_path, "pairwise", table, labels_of(table[place % 200 < 100]), by="release")
    assert claims_of(results)[0].headline == headline
    gaps = [row for row in results.rows if row.sides in (("old", "new"), own, own[::-1]) and not row.variant]
    assert [row.estimate for row in gaps] == pytest.approx([-0.3] * len(set(own)), abs=0.02)
    gate = Gate(metric="corrected_score", slice="release=old vs new", min=-0.05)
    assert not apply_gates([gate], [Gated("", results.corpus.scale, results.rows)])[0].passed


@pytest.mark.parametrize("column", ["release", "model"])
def test_a_gate_on_a_difference_speaks_in_points_and_refuses_the_other_order(tmp_path, column):
    first, second = ("prod", "candidate") if column == "release" else ("a", "b")
    table = groups_of_items({first: Group(0.1), second: Group(0.5)}, column=column)
    ratings = random_labels(table, {first: 60, second: 60}, column=column)
    results = analysed(tmp_path, "nominal", table, ratings, **FAILURE, **{"by": column} if column == "release" else {})
    pairs = (f"{column}={first} vs {second}", f"{column}={second} vs {first}")
    gates = [Gate(metric="corrected_share", subject="fail", slice=pair, bound="high", max=0.05) for pair in pairs]
    right, turned = (one.failures[0] for one in apply_gates(gates, [Gated("", results.corpus.scale, results.rows)]))
    assert right.startswith("The upper bound of the difference in corrected_share of j")
    assert "(the second minus the first) is " in right and right.endswith(" points, and must be at most 5 points.")
    assert turned.endswith(f"write '{pairs[0]}', and set the limit for the second minus the first.")


@pytest.mark.parametrize(
    ("groups", "column", "labelled", "words"),
    [
        (
            (Group(0.15, 1, 0.05), Group(0.3, 0.4, 0)),
            "release",
            "ab",
            "trends, since it misjudges how the groups",
        ),
        (
            (Group(0.15, 1, 0.05), Group(0.3, 0.4, 0)),
            "model",
            "ab",
            "trends, since it misjudges how the models",
        ),
        ((Group(0.3, 1, 0), Group(0.3, 0.2, 0)), "release", "a", "good only where it was checked: 50% of the items"),
        ((Group(0.2, 1, 0), Group(0.4, 1, 0)), "release", "ab", "is good: fit to gate on."),
    ],
)
def test_the_grade_advises_nothing_that_the_groups_refute(tmp_path, groups, column, labelled, words):
    table = groups_of_items(dict(zip("ab", groups, strict=True)), column=column)
    ratings = random_labels(table, dict.fromkeys(labelled, 250), column=column)
    by = {"by": column} if column == "release" else {}
    context = ReportContext(analysed(tmp_path, "nominal", table, ratings, analyses=None, **by, **FAILURE))
    assert words in grade_claim(context, candidates(context)[0]).headline

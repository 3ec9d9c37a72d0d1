"""The items of a slice on which the judge fails go to people."""

import numpy as np
import pytest

from harness.analyses.review import automatic
from harness.analyses.trust import slices, standing
from harness.report.context import ReportContext
from harness.report.redaction import redact
from harness.report.topics.trust.ranking import candidates
from harness.report.topics.trust.reservations import reservations
from tests.support.automation import by_topic, claims, decided, traffic
from tests.support.studies import Found, figure

TABLE = traffic(1600, noise=0.3)
WEAK = TABLE.index % 4 == 0
BLIND = TABLE.assign(verdict=TABLE["verdict"].mask(WEAK, "pass"))


def test_the_rule_its_figures_and_the_routes_all_leave_the_slice_out_and_its_private_name_is_not_shared(tmp_path):
    table = BLIND.assign(customer=np.where(WEAK, "acme", "others"))
    results = decided(tmp_path, table, 800)
    threshold = figure(results.figures, "auto_threshold")
    taken, labelled = (table["confidence"] >= threshold["estimate"]) & ~WEAK, table.index < 800
    wrong, routes = table["truth"] != table["verdict"], results.tables["routes"]
    assert (routes["route"] == "automatic").tolist() == taken[800:].tolist()
    assert set(routes["reason"][::4]) == {"the judge fails on its slice"}
    share, error, missed = (figure(results.figures, f"auto_{name}") for name in ("share", "error", "missed"))
    assert share["estimate"] == pytest.approx(taken.mean()) and taken.mean() > 0.5
    assert (error["estimate"], error["n"]) == pytest.approx((wrong[taken & labelled].mean(), taken[labelled].sum()))
    assert missed["estimate"] == pytest.approx((taken & wrong)[labelled & (table["truth"] == "fail")].mean())
    assert threshold["note"].endswith(", except in the slices where it fails")
    assert "All the items within “customer: acme” go to a person, since it fails there." in claims(results)[0].headline
    (shared,), _ = redact([results])
    assert "All the items within “customer: #" in claims(shared)[0].headline
    assert "acme" not in claims(shared)[0].text + shared.figures.to_csv()


def test_a_band_of_numbers_takes_the_unrated_items_between_its_ends(tmp_path):
    length = np.where(WEAK, 1000, 0) + TABLE.index * 7 % 997
    results = decided(tmp_path, BLIND.assign(length=length), 800, people={"slices": ["length"]})
    low, high = length[:800][WEAK[:800]].min(), length[:800][WEAK[:800]].max()
    assert f"“length: {low} to {high}”" in claims(results)[0].headline
    sent = results.tables["routes"]["reason"] == "the judge fails on its slice"
    assert sent.tolist() == ((low <= length) & (length <= high))[800:].tolist()


def test_the_labels_of_a_weak_period_still_count_against_the_threshold(tmp_path):
    results = decided(tmp_path, BLIND.assign(week=4 - TABLE.index % 4), 800, by="week", max_error=0.05)
    assert not claims(results)[0].found and set(results.tables["routes"]["route"]) == {"person"}


@pytest.mark.parametrize("repaired", [False, True])
def test_a_weakness_from_before_the_baseline_stands_until_the_labels_since_show_a_repair(tmp_path, repaired):
    """The baseline's week has fewer than 10 labelled failures in the slice."""
    week = np.where(TABLE.index < 700, 1, 2)
    verdict = TABLE["truth"].where(repaired & (week == 2), BLIND["verdict"])
    table = TABLE.assign(verdict=verdict, week=week, topic=np.where(WEAK, "refund", "other"))
    results = decided(
        tmp_path, table, 800, analyses=[automatic, slices, standing], by="week", baseline_from="2", max_error=0.25
    )
    assert 0 < (table["truth"][700:800:4] == "fail").sum() < 10
    assert ("automatic" in set(results.tables["routes"]["route"][::4])) is repaired
    assert ("within “topic: refund” go to a person" in claims(results)[0].headline) is not repaired
    context = ReportContext(results)
    assert reservations(context, *candidates(context)) == (
        [] if repaired else ["do not rely on j within “topic: refund”"]
    )


def test_a_weak_slice_with_few_errors_cannot_vouch_for_the_other_items():
    """The whole errs on 7%, the slice on 2%, and the rest on 12%."""
    place = np.arange(2000)
    weak = place < 1000
    failed = np.where(weak, place % 50 == 0, place % 3 == 0)
    flagged = ~weak & (failed | (place % 50 < 9))
    found = Found(by_topic(weak * 1, failed, flagged, place // 50 % 2, 0.1), automatic)
    assert found("auto_error", slice="topic=1", variant="weak_slice")["estimate"] == pytest.approx(0.02)
    assert found("auto_share")["estimate"] == 0 and found("auto_error", variant="all_items")["high"] < 0.1

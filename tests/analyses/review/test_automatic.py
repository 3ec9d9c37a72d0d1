import json
import re
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from harness.analyses.review import automatic, queue, routing
from harness.analyses.study import Study
from harness.config.settings import Gate
from harness.corpus.scale import Scale
from harness.errors import InputError
from harness.gates import Gated, apply_gates
from harness.verdicts.leaks import IN_PROMPT
from tests.support import production, rechecks
from tests.support.automation import claims, decided, recorded, traffic
from tests.support.projects import command, read_results
from tests.support.studies import Found, corpus_of, figure, snapshot_of, study_of, verdict_rows

TABLE = traffic(1000)
PASS_FAIL = Scale("nominal", ("pass", "fail"))


def scorer(table, **settings):
    return [{"name": "j", "backend": "recorded", "path": table[["item", "score"]], "scores": True, **settings}]


def in_memory(table=TABLE[:400], **columns):
    """A corpus in which every item is rated, and the rows of a judge with a recorded confidence."""
    corpus = corpus_of(production.labels_of(table, pool="p"), scale=PASS_FAIL)
    rows = verdict_rows(corpus, (table["verdict"] == "fail").to_numpy(int)).query("order == 'ab'")
    return corpus, rows.assign(confidence=table["confidence"].astype("str").to_numpy(), **columns)


def erring_in(table, items):
    """The table with a quarter of these items' verdicts wrong, however sure the judge is."""
    wrong = np.where(table["truth"] == "pass", "fail", "pass")
    return table.assign(verdict=np.where(items & (table.index % 4 == 0), wrong, table["truth"]))


def found_in(corpus, *rows, **primary):
    return Found(study_of(corpus, *rows, primary={"max_error": 0.1, **primary}), automatic)


def test_the_rule_gives_the_routes_and_every_figure(tmp_path):
    table = TABLE.assign(verdict=TABLE["verdict"].mask(TABLE.index == 998, ""))
    table.loc[[998, 999], "confidence"] = 1, np.nan
    results = decided(tmp_path, table)
    threshold = figure(results.figures, "auto_threshold")
    assert threshold["note"] == f"accept its verdict where its confidence is {threshold['estimate']} or more"
    taken = (table["confidence"] >= threshold["estimate"]) & (table["verdict"] != "")
    routes = results.tables["routes"]
    assert routes["item"].tolist() == table["item"][400:].tolist()
    assert routes["verdict"].tolist() == table["verdict"].where(taken, "")[400:].tolist()
    assert (routes["route"] == "automatic").tolist() == taken[400:].tolist()
    assert routes["reason"][-2:].tolist() == ["no usable verdict", "no confidence"]
    assert figure(results.figures, "auto_share")["estimate"] == pytest.approx(taken.mean())
    labelled, error = table[:400].assign(taken=taken), figure(results.figures, "auto_error")
    assert error["estimate"] == pytest.approx(labelled.query("taken").eval("truth != verdict").mean())
    assert error["estimate"] < error["high"] <= 0.1
    passed = labelled.query("truth == 'fail'").eval("taken and verdict == 'pass'").mean()
    assert figure(results.figures, "auto_missed", subject="fail")["estimate"] == pytest.approx(passed)


def test_a_limit_that_passing_everything_meets_is_no_success(tmp_path):
    (claim,) = claims(decided(tmp_path, traffic(1000, cut=-1.7).assign(verdict="pass")))
    assert claim.headline == (
        "A limit of 10% is too loose here, since passing everything would meet it: j would pass 100% of the failures."
    )
    assert "set `primary.max_error` well below that" in claim.detail


def test_labels_without_a_failure_promise_nothing_about_failures(tmp_path):
    (claim,) = claims(decided(tmp_path, TABLE.assign(truth="pass", verdict="pass"), 100))
    assert claim.headline == "No labelled item is a failure, so nothing shows that j would catch one."


def test_the_headline_leads_with_the_failures_where_most_would_pass(tmp_path):
    table = traffic(1000, cut=-1.1)
    lenient = table.assign(verdict=table["verdict"].where(table["score"] < 3, "pass"), confidence=table["score"])
    (claim,) = claims(decided(tmp_path, lenient.assign(confidence=np.arange(1000) % 2), 1000, max_error=0.13))
    assert re.fullmatch(r"Left alone, j would pass \d+% of the failures, though .*", claim.headline)


@pytest.mark.parametrize(
    ("table", "settings", "reason"),
    [
        (TABLE, {"labels": 0}, "no item has a label; a threshold takes 29 labels even if"),
        (TABLE, {"labels": 15}, "too few labels: they are on 15 independent items"),
        (TABLE, {"labels": 120, "max_error": 0.03}, r"120 labels are too few .* about [\d,]+ labels in all"),
        (erring_in(TABLE, True).assign(confidence=TABLE.index // 8 % 2), {"labels": 24}, "few to say"),
        (TABLE.assign(confidence=1 - TABLE["confidence"]), {}, "errs most where it is surest"),
        (erring_in(TABLE, True), {}, "more labels are unlikely to help"),
        (erring_in(TABLE, True).assign(confidence=0.9), {}, "25.0% .* is over the limit.* no sign of confidence"),
        (TABLE.assign(confidence=0.9), {"labels": 15}, "no sign of confidence"),
        (TABLE.sort_values("confidence", ascending=False), {}, "look picked"),
        (TABLE, {"sample": {"from": "all", "labelled": "by_label"}}, "picked by their label"),
    ],
)
def test_without_a_safe_threshold_there_is_a_reason_and_no_automatic_route(tmp_path, table, settings, reason):
    results = decided(tmp_path, table, **settings)
    (claim,) = claims(results)
    assert claim.headline.startswith("Leave no item to j alone: no threshold is shown to keep its errors within")
    assert re.search(reason, claim.detail, re.I)
    assert results.figures.query("metric == 'auto_threshold'")["estimate"].isna().all()
    assert not figure(results.figures, "auto_share")["estimate"] > 0
    assert set(results.tables["routes"]["route"]) == {"person"}
    gate = Gate(metric="auto_missed", bound="high", max=0.1)
    (outcome,) = apply_gates([gate], [Gated("", results.corpus.scale, results.rows)])
    assert re.search("nothing is automated|is withheld", outcome.failures[0])


@pytest.mark.parametrize(
    ("confidence", "reason"), [(0.9, "no sign of confidence"), (TABLE.index * 37 % 101, "says little or nothing")]
)
def test_a_judge_with_no_useful_confidence_is_held_to_the_limit_as_a_whole(tmp_path, confidence, reason):
    wrong = (TABLE.index % 600 < 44) & (TABLE.index < 600) | (TABLE.index % 14 == 0) & (TABLE.index >= 600)
    verdict = TABLE["truth"].mask(wrong, TABLE["truth"].map({"pass": "fail", "fail": "pass"}))
    results = decided(tmp_path, TABLE.assign(verdict=verdict, confidence=confidence), 600, max_error=0.094)
    (claim,) = claims(results)
    assert claim.headline.startswith("j meets the limit of 9.4% as a whole, but gets no threshold")
    assert "7.3% of all 600 labelled items" in claim.detail and reason in claim.detail
    assert claim.rows[1].high == pytest.approx(stats.beta.ppf(0.95, 45, 556))
    assert set(results.tables["routes"]["route"]) == {"person"}


@pytest.mark.parametrize(("errors", "route"), [(26, "person"), (21, "automatic")])
def test_a_group_whose_estimate_is_over_the_limit_goes_to_people_or_is_named(tmp_path, errors, route):
    is_new = TABLE.index % 4 == 0
    verdict = TABLE["truth"].mask(
        is_new & (TABLE.index < 4 * errors), TABLE["truth"].map({"pass": "fail", "fail": "pass"})
    )
    table = TABLE.assign(release=np.where(is_new, "new", "old"), verdict=verdict, confidence=TABLE.index // 4 % 2)
    results = decided(tmp_path, table, 800, by="release")
    assert set(results.tables["routes"]["route"][::4]) == {route}
    assert ("may be over the limit where release=new" in claims(results)[0].headline) == (route == "automatic")


def test_unequal_chances_are_undone(tmp_path):
    table = traffic(3000)
    chance = np.where(table["confidence"] > 0.8, 0.5, 0.1)
    drawn = np.random.default_rng(0).random(3000) < chance
    results = decided(tmp_path, table, production.labels_of(table[drawn], inclusion_probability=chance[drawn]))
    taken = table[table["confidence"] >= figure(results.figures, "auto_threshold")["estimate"]]
    unweighted, among_taken, overall = (one.eval("truth != verdict").mean() for one in (table[drawn], taken, table))
    assert 0 < among_taken < 0.1 < overall
    assert unweighted < 0.08


def test_skipped_items_count_as_errors(tmp_path):
    labels = production.labels_of(TABLE[:400], inclusion_probability=0.4)
    labels.loc[::20, "label"] = "unsure"
    results = decided(tmp_path, TABLE, {"path": labels, "labels": {"unsure": None}}, max_error=0.2)
    taken = TABLE[:400][TABLE["confidence"][:400] >= figure(results.figures, "auto_threshold")["estimate"]]
    error = figure(results.figures, "auto_error")
    assert error["estimate"] == pytest.approx((taken["verdict"] != labels["label"][taken.index]).mean())
    assert error["note"] == "the items that raters skipped (20) count as errors"


def test_pasting_misses_into_the_prompt_earns_nothing():
    corpus, rows = in_memory()
    pasted = (TABLE["truth"] != TABLE["verdict"])[:400].to_numpy() & (np.arange(400) < 40)
    rows_left = rows.assign(code=rows["code"].mask(pasted), cause=np.where(pasted, IN_PROMPT, ""))
    clean, leaked = (found_in(corpus, one)("auto_share")["estimate"] for one in (rows, rows_left))
    assert leaked < clean


def test_a_judge_that_was_tuned_beside_a_holdout_is_sent_to_the_final_test():
    snapshot, rows = snapshot_of(*in_memory(), primary={"max_error": 0.1})
    manifest = replace(snapshot.manifest, judges=(replace(snapshot.manifest.judges[0], version=2),))
    manifest.config["holdout"] = 0.4
    tuning, final = (Study(replace(snapshot, manifest=replace(manifest, final=one)), rows) for one in (False, True))
    assert "harness run --final" in Found(tuning, automatic)("auto_threshold")["note"]
    assert Found(final, automatic)("auto_share")["estimate"] > 0.5


def test_a_group_without_labels_goes_to_people(tmp_path):
    results = decided(tmp_path, TABLE.assign(release=np.where(TABLE.index < 700, "old", "new")), by="release")
    routes = results.tables["routes"]
    assert set(routes["reason"][300:]) == {"its group has no labels"}
    assert (routes["route"][:300] == "automatic").mean() > 0.5
    assert "does not cover the 300 items of groups that have no labels" in claims(results)[0].detail


def test_a_group_that_errs_too_often_goes_to_people_though_the_whole_is_safe(tmp_path):
    table = TABLE.assign(release=np.where(TABLE.index % 5 == 0, "new", "old"))
    results = decided(tmp_path, erring_in(table, table["release"] == "new"), 700, by="release", people={"slices": []})
    routes = results.tables["routes"].merge(table, on="item")
    assert set(zip(routes["release"], routes["reason"], strict=True)) == {
        ("old", ""),
        ("new", "its group errs too often"),
    }
    assert figure(results.figures, "auto_share")["estimate"] == pytest.approx(0.8)
    assert figure(results.figures, "auto_error")["estimate"] == 0
    assert "All the items of release=new go to a person, since it errs on 25% (95%" in claims(results)[0].detail


@pytest.mark.parametrize(("week", "safe"), [(1, True), (5, False)])
def test_a_confidence_that_fails_in_the_latest_period_gives_no_threshold(tmp_path, week, safe):
    table = erring_in(TABLE.assign(week=TABLE.index % 5 + 1), True)
    sure = np.where(table["week"] == week, table.index % 4 < 3, table.index % 4 > 0)
    (claim,) = claims(decided(tmp_path, table.assign(confidence=sure * 1), 700, by="week"))
    assert claim.found is safe
    assert ("all the periods together" if safe else "latest period with labels it errs on 33%") in claim.detail


def test_a_recheck_leaves_room_for_the_shared_errors_that_it_did_not_reach():
    table = rechecks.SharedErrors(subtle=0, slips=0.03, recall=1, false_alarms=0).items(300)
    first = rechecks.corpus_of(table, table)
    shares = []
    for corpus in (first, rechecks.rechecked(first, rechecks.settled_sheet(first, table, 30))):
        snapshot, rows = rechecks.study_of(corpus, table, primary={"failure": "fail", "max_error": 0.07})
        rows = rows.query("order == 'ab'").assign(confidence=(np.arange(300) % 2).astype(str))
        shares.append(Found(Study(snapshot, rows), automatic)("auto_share")["estimate"])
    assert shares == [1, 0]


@pytest.mark.parametrize("sign", [1, -1])
def test_a_rule_on_scores_is_in_the_judges_units_and_gives_the_routes(tmp_path, sign):
    table = TABLE.assign(score=TABLE["score"] if sign > 0 else 11 - TABLE["score"])
    results = decided(tmp_path, table, 600, scorer(table, negate_scores=sign < 0))
    rule = figure(results.figures, "auto_threshold")["note"]
    upper, high, lower, low = re.fullmatch(
        r"decide “(\w+)” at a score of (\d+) or more, “(\w+)” at (\d+) or less", rule
    ).groups()
    assert (upper, lower) == ("pass", "fail")[::sign]
    scores = table["score"][600:]
    expected = np.select([scores >= int(high), scores <= int(low)], [upper, lower], "")
    assert results.tables["routes"]["verdict"].tolist() == expected.tolist()


def test_the_labels_that_test_a_rule_on_scores_do_not_place_its_cut(tmp_path):
    error = figure(decided(tmp_path, TABLE, 600, scorer(TABLE), max_error=0.3).figures, "auto_error")
    assert 400 < error["n"] < 500
    assert "a quarter of the labels placed the cut" in error["note"]


def test_a_rating_scale_with_a_failure_is_decided_by_its_side(tmp_path):
    ratings = {"truth": {"fail": "2", "pass": "5"}, "verdict": {"fail": "1", "pass": "4"}}
    results = decided(tmp_path, TABLE.replace(ratings), kind="ordinal", failure="2")
    assert set(results.tables["routes"]["verdict"]) == {"", "2 or worse", "3 or better"}
    assert "on whether the item is “2” or worse" in claims(results)[0].detail


def test_a_rating_far_from_the_failure_is_a_sure_one(tmp_path):
    ratings = (TABLE["score"] + 1) // 2
    table = TABLE.assign(truth=np.where(TABLE["truth"] == "fail", "2", "4"), verdict=ratings.astype("str"))
    results = decided(tmp_path, table, judges=[recorded(table)], kind="ordinal", failure="2")
    assert figure(results.figures, "auto_threshold")["note"] == "accept its verdict where it is “1” or “4” to “5”"
    assert (results.tables["routes"]["route"] == "automatic").tolist() == ratings[400:].isin([1, 4, 5]).tolist()


def calls(repeats, orders):
    """Pairs that A wins. The first 300 get A from every call. On the rest, the first call says B."""
    corpus = corpus_of([(f"{n:03}", "p", "A") for n in range(400)])
    codes = np.ones((repeats, 2, 400), int)
    codes[0, 0, 300:] = 3
    rows = verdict_rows(corpus, codes)
    return corpus, rows if orders == 2 else rows.query("order == 'ab'")


@pytest.mark.parametrize(
    ("repeats", "orders", "where"),
    [(3, 1, "all 3 repeats agree"), (1, 2, "both orders agree"), (2, 2, "all 4 calls (2 in each order) agree")],
)
def test_calls_that_agree_are_a_confidence(repeats, orders, where):
    found = found_in(*calls(repeats, orders))
    assert found("auto_threshold")["note"] == f"accept its verdict where {where}"
    assert found("auto_share")["estimate"] == 0.75


def test_a_live_judge_repeats_its_calls_on_the_items_that_it_must_route(tmp_path):
    table, asked = TABLE[:80].assign(response=TABLE["item"]), Counter()
    truth = dict(zip(table["item"], table["truth"], strict=True))

    def judge(response):
        asked[response] += 1
        return ("pass", "fail")[asked[response] % 2] if response.endswith("0") else truth[response]

    judges = [{"name": "j", "backend": "function", "function": judge, "version": "1"}]
    results = decided(tmp_path, table, 60, judges, conditions={"repeats": 2})
    assert figure(results.figures, "auto_threshold")["note"] == "accept its verdict where both repeats agree"
    assert results.tables["routes"].query("route == 'person'")["item"].tolist() == ["t00060", "t00070"]


def test_logits_come_before_the_orders():
    corpus, rows = calls(1, 2)
    sure = np.where(np.arange(800) % 400 < 300, 0.9, 0.6)
    found = found_in(corpus, rows.assign(p1=0.0, p2=sure, p3=0.0, p4=1 - sure, p5=0.0))
    assert found("auto_threshold")["note"].endswith("probability, averaged over both orders, is 0.9 or more")


def test_a_panel_goes_by_its_votes_and_picking_a_judge_is_paid_for(tmp_path):
    flips = np.random.default_rng(0).random((3, 1000)) < 0.2
    members = [TABLE.assign(verdict=np.where((TABLE["truth"] == "pass") ^ flip, "pass", "fail")) for flip in flips]
    judges = [recorded(one, name=name) for one, name in zip(members, "abc", strict=True)]
    judges += [{"name": "p", "backend": "panel", "members": list("abc")}, recorded(TABLE, "confidence")]
    results = decided(tmp_path, TABLE, judges=judges)
    assert figure(results.figures, "auto_threshold", judge="p")["note"].endswith("where all 3 members agree")
    alone, picked = (figure(results.figures, "auto_share", judge="j", variant=one) for one in ("", "best_of_judges"))
    assert 0 < picked["estimate"] < alone["estimate"]
    assert "If you pick among the 5 judges by these labels, it takes a stricter rule" in claims(results)[-1].detail


@pytest.mark.parametrize(
    ("spell", "quoted"),
    [(lambda x: f"{x} %", "{}%"), (lambda x: f"0,{x}" if x < 100 else "1", "0.{}"), ("{}/100".format, "{}/100")],
)
def test_confidences_are_read_and_quoted_as_the_judge_wrote_them(tmp_path, spell, quoted):
    clean = found_in(*in_memory())("auto_threshold")["estimate"]
    table = TABLE[:400].assign(confidence=(100 * TABLE["confidence"]).round().astype(int).map(spell))
    threshold = figure(decided(tmp_path, table).figures, "auto_threshold")
    assert threshold["estimate"] == clean
    assert threshold["note"].endswith(f" is {quoted.format(round(100 * clean))} or more")


def test_a_raters_confidence_is_not_taken_for_the_judges(tmp_path):
    sheet = TABLE.assign(label=TABLE["truth"][:400], confidence=TABLE["confidence"][:400])
    judge = {"name": "j", "backend": "recorded", "path": sheet, "columns": {"label": "verdict"}}
    assert "no sign of confidence" in claims(decided(tmp_path, TABLE, sheet, [judge]))[0].detail


def test_words_are_ranked_and_others_stop_only_a_run_that_needs_them(tmp_path):
    words = pd.cut(TABLE["confidence"], [0, 0.7, 0.9, 1], labels=["LOW", "Medium", "very_high"]).astype("str")
    table = TABLE.assign(confidence=words)
    assert figure(decided(tmp_path, table).figures, "auto_threshold")["note"].endswith("is “very high”")
    for odd, problem in (("so-so", "cannot be read"), ("0.5", "mix words and numbers")):
        table.loc[3, "confidence"] = odd
        with pytest.raises(InputError, match=problem):
            decided(tmp_path, table)
    assert decided(tmp_path, table, max_error=None).figures.empty


def test_a_json_reply_states_its_confidence_beside_the_verdict(tmp_path):
    replies = [json.dumps({"result": one}) for one in TABLE[["verdict", "confidence"]].to_dict("records")]
    judge = recorded(TABLE, field="result.verdict") | {"path": TABLE[["item"]].assign(reply=replies)}
    assert decided(tmp_path, TABLE, judges=[judge]).figures.equals(decided(tmp_path, TABLE).figures)


def test_the_queue_and_the_curve_go_by_the_same_confidence():
    corpus, rows = in_memory()
    stated, plain = (Found(study_of(corpus, one), queue, routing) for one in (rows, rows.drop(columns="confidence")))
    assert stated("review_gain")["low"] > plain("review_gain")["estimate"]
    listed = stated.tables["review"].merge(TABLE, on="item")
    assert listed["confidence"][listed["reason"].str.contains("states a low confidence")].max() < 0.7


def test_the_curve_goes_by_a_judges_own_scores(tmp_path):
    items, labels = TABLE.drop(columns=["confidence", "score"]), production.labels_of(TABLE[:600])
    results = production.analysed(tmp_path, "nominal", items, labels, analyses=[routing], judges=scorer(TABLE))
    assert figure(results.figures, "review_gain")["low"] > 0.02
    assert "near its threshold" in results.tables["review_curve"]["signs"][0]


def test_a_run_with_criteria_answers_gates_redacts_and_reports_again(tmp_path):
    table = TABLE[:500].assign(item="Ann's ticket " + TABLE["item"])
    table[["item"]].assign(response="x").to_csv(tmp_path / "items.csv", index=False)
    labels = table[:300].assign(safe=table["truth"], kind=table["truth"][::-1].to_numpy()[:300])
    labels[["item", "safe", "kind"]].to_csv(tmp_path / "labels.csv", index=False)
    verdicts = recorded(table, "confidence")["path"]
    pd.concat(verdicts.assign(criterion=name) for name in ("safe", "kind")).to_csv(tmp_path / "v.csv", index=False)
    config = {
        "name": "t",
        "corpus": {"scale": production.SCALES["nominal"], "items": "items.csv", "ratings": "labels.csv"},
        "criteria": ["safe", "kind"],
        "sample": {"from": "all"},
        "primary": {"failure": "fail", "max_error": 0.1},
        "judges": [{"name": "j", "backend": "recorded", "path": "v.csv"}],
        "bootstrap": {"replicates": 100},
        "report": {"redact": True},
        "gates": [{"metric": "auto_share", "min": 0.3}, {"metric": "auto_error", "bound": "high", "max": 0.1}],
    }
    (tmp_path / "judges.yaml").write_text(json.dumps(config))
    assert command("run", tmp_path / "judges.yaml").exit_code == 1
    folder = tmp_path / "runs/t"
    summary, first = (folder / "summary.md").read_text("utf-8"), read_results(folder / "results.csv")
    assert "safe: j can decide" in summary
    assert "kind: Leave no item to j alone" in summary
    assert re.findall(r"Gate failed:\*\* (\w+):", summary) == ["kind", "kind"]
    assert "ticket" not in summary + (folder / "report.html").read_text("utf-8")
    assert pd.read_csv(folder / "tables/routes.csv")["criterion"].value_counts().tolist() == [200, 200]
    command("report", folder)
    assert read_results(folder / "results.csv").equals(first)

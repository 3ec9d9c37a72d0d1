"""What the page's tables, lists and links hold."""

import codecs
import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from harness.analyses.claim_rules import ClaimRule, Outcome
from harness.analyses.figure import Figure, Undefined
from harness.analyses.inference import rows_of
from harness.analyses.stability.order import ORDER_CHANGE
from harness.config.settings import Gate
from harness.gates import Gated, apply_gates
from harness.report.claims import Claim
from harness.report.context import ReportContext
from harness.report.items import browser
from harness.report.layout import arrange
from harness.report.next_step import further_steps
from harness.report.publish import publish
from harness.report.topics import slices
from tests.support.raters import ORDINAL, Simulation
from tests.support.reports import results_of
from tests.support.studies import verdict_rows

WRONG = np.arange(5, 240, 24)


@pytest.fixture(scope="module")
def results():
    """Summaries by 48 models, with raters who guess on one topic, and a judge that is far out on ten items."""
    simulation = Simulation(0, items=240, per_item=5, scale=ORDINAL, pools=1)
    items, ratings, row = simulation.items, simulation.ratings, np.arange(240)
    items["model"], items["topic"], items["cluster"] = row % 48, np.where(row % 3, "news", "läw"), row
    items["prompt"], items["response"] = [[f"{text} {each}" for each in row] for text in ("Article", "Summary")]
    guessed = ratings["item"].isin(items["item"][row % 3 == 0])
    ratings["label"] = ratings.groupby("item")["label"].transform("first").mask(ratings.index % 9 == 0, "3")
    simulation.click_at_random(guessed)
    ratings.loc[ratings["item"].isin(items["item"][WRONG]), "label"] = "5"
    corpus = simulation.corpus()
    codes = np.where(np.isin(row, WRONG), 0, corpus.by_pool["crowd"].counts.argmax(axis=1))
    judges = (verdict_rows(corpus, codes, name) for name in ("one", "two"))
    return results_of(corpus, *judges, primary={"rule": "plurality"})


def test_the_items_on_which_the_judge_contradicts_everyone_come_first(results):
    listed = [item["id"] for item in json.loads(browser(ReportContext(results), set()).data)["items"]]
    wrong = set(results.corpus.items["item"][WRONG])
    assert set(listed[:10]) == set(results.tables["review"]["item"][:10]) == wrong


def test_the_browser_holds_an_item_outside_the_sample_if_a_table_links_to_it():
    corpus = Simulation(0, items=30, raters=4).corpus()
    results = results_of(corpus, verdict_rows(corpus, np.zeros(30, int)), sample={"items": 10})
    outside = corpus.items["item"][~results.sample.drawn].iloc[0]
    items = json.loads(browser(ReportContext(results), {outside}).data)["items"]
    assert (len(items), [item["id"] for item in items if "outside" in item]) == (11, [outside])


def test_a_hotspots_examples_link_to_their_items_and_show_what_was_rated(results):
    sheet = next(one.page_table for one in slices.subsections(ReportContext(results)) if one.name == "hotspots")
    example = dict(zip(sheet.header, sheet.rows[0], strict=True))
    assert example["item"].address == f"#items?item={example['item'].text}"
    assert example["response"] == f"Summary {int(example['item'].text[1:])}"


def test_the_review_queue_is_named_in_the_summary_and_opens_in_excel(results, tmp_path):
    publish([results], [], tmp_path)
    queue = pd.read_csv(tmp_path / "review.csv")
    assert (tmp_path / "review.csv").read_bytes().startswith(codecs.BOM_UTF8)
    assert set(queue["topic"]) == {"news", "läw"}
    assert f"`review.csv` ranks {len(queue)} items" in (tmp_path / "summary.md").read_text(encoding="utf-8")


def test_a_gates_reason_has_no_backticks():
    rows = rows_of([Figure(ORDER_CHANGE, Undefined("set `orders: both`"))])
    (outcome,) = apply_gates([Gate(metric="order_change", max=0.2)], [Gated("", ORDINAL, rows)])
    assert outcome.failures == ("The order_change is undefined: set orders: both.",)


@pytest.mark.parametrize(("open_ones", "sizes"), [(0, (1, 0)), (4, (5, 0)), (20, (3, 18))])
def test_the_first_finding_of_a_kind_is_shown_whole_and_a_long_list_of_open_questions_is_counted(open_ones, sizes):
    unclear = Claim(ClaimRule("any"), Outcome.CANNOT_TELL, (), "Unclear.", judge="j")
    found = [replace(unclear, outcome=Outcome.FOUND, leads=leads) for leads in (False, True)]
    answers = arrange([*[unclear] * open_ones, *found])
    assert (answers.whole, (len(answers.headlines), answers.left_out)) == (found[1:], sizes)


def test_a_step_that_several_judges_share_is_said_once():
    def claim(judge, advice):
        return Claim(ClaimRule("any"), Outcome.FOUND, (), "", judge=judge, advice=advice)

    claims = [*(claim(judge, f"Ask {judge} again.") for judge in "abc"), claim("", "Hire raters."), claim("b", "")]
    assert further_steps(claims, "Hire raters.", "b") == ["Ask b again. Likewise for a and c."]

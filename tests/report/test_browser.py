"""report.html in headless Chromium."""

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from harness.corpus.rules import aggregated_labels
from harness.report.context import ReportContext
from harness.report.links import ALL_MISSES, items_link
from harness.report.misses import list_name
from harness.report.page import Page
from harness.report.publish import publish
from tests.support.browser import chromium
from tests.support.reports import HOSTILE, report_on_criteria, results_of
from tests.support.studies import corpus_of, figure, verdict_rows
from tests.support.trusted import confused, rated
from tests.support.world import World, judge_codes


@pytest.fixture(scope="module")
def context():
    with chromium() as context:
        yield context


@pytest.fixture
def page(context, hostile_folder):
    """Whatever a test does, the page may log nothing, fetch nothing and run no user's text."""
    page, address = context.new_page(), (hostile_folder / "report.html").as_uri()
    events, requests = [], []
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda happened: events.append(str(happened)))
    page.on("request", lambda request: requests.append(request.url))
    page.goto(address)
    yield page
    assert page.evaluate("window.pwned") is None
    assert (events, set(requests)) == ([], {address})
    page.close()


def test_each_filter_keeps_just_its_items(page, hostile):
    calls = hostile.verdicts.pivot(index="item", columns=["condition", "order"], values="label")
    counts = {
        "split": round(figure(hostile.figures, "pools_differ", rule="force_tie")["estimate"] * len(calls)),
        "order": (calls["json", "ab"] != calls["json", "ba"]).sum(),
        "format": (calls["json"] != calls[HOSTILE[0]]).any(axis=1).sum(),
    }
    for (name, count), tag in zip(counts.items(), ("Pools split", "Order flipped", "Format flipped"), strict=True):
        assert 20 < count < len(calls)
        page.click(f"[data-filter={name}]")
        page.evaluate("const more = document.getElementById('item-more'); while (!more.hidden) more.click()")
        assert page.inner_text("#item-count") == f"Showing {count} of {count}."
        assert page.locator(".item").count() == page.locator(".item .tag", has_text=tag).count() == count


def test_search_finds_the_items_with_a_text(page):
    page.fill("#item-search", "SECRET17 ")
    assert page.locator(".item").count() == 2
    page.fill("#item-search", "no such words")
    assert page.inner_text("#item-count") == "No item matches."


def test_an_item_shows_its_texts_ratings_and_replies_as_text(page, hostile):
    page.fill("#item-search", "0000034")
    page.click(".item summary")
    assert page.inner_text(".item .whole .text") == f"secret17 {HOSTILE[0]}"
    assert page.locator(".item .reply").all_inner_texts() == [f"secret{HOSTILE[0]}"] * 4
    ratings = hostile.corpus.ratings
    assert all(rater in page.inner_text(".item .body") for rater in ratings["rater"][ratings["item"] == "0000034"])
    verdict = hostile.corpus.scale.labels[ReportContext(hostile).verdicts(HOSTILE[1], "json").label[34]]
    assert page.locator(".item .said b").last.inner_text() == verdict
    assert (page.locator("img, a[href^=javascript]").count(), page.locator("script").count()) == (0, 2)


def test_every_finding_links_to_its_evidence(page):
    # One that the first screen gives in full has no further evidence, and takes its subsection's id.
    findings = page.locator(".questions > :not(.next) .findings li:not([id])").all()
    assert len(findings) > 2 and {finding.locator("a").count() for finding in findings} == {1}
    targets = page.eval_on_selector_all("a:not([href='#'], [href^='#items?'])", "links => links.map(link => link.hash)")
    assert [target for target in targets if page.locator(target).count() != 1] == []


def test_a_phone_never_scrolls_sideways(page):
    page.set_viewport_size({"width": 360, "height": 740})
    page.evaluate("document.querySelectorAll('details').forEach(each => { each.open = true })")
    page.wait_for_selector(".item .body")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    edges = page.eval_on_selector_all(".broad td", "cells => cells.map(cell => cell.getBoundingClientRect().right)")
    assert 0 < max(edges) < 360


def test_dark_mode_reaches_the_page_and_its_charts(page):
    def brightness(selector, part):
        colour = page.eval_on_selector(selector, f"node => getComputedStyle(node).{part}")
        return np.mean([int(channel) for channel in colour.removeprefix("rgb(").rstrip(")").split(",")])

    assert brightness("body", "backgroundColor") > 200 > brightness(".chart text", "fill")
    page.emulate_media(color_scheme="dark")
    assert brightness("body", "backgroundColor") < 50 < 150 < brightness(".chart text", "fill")


def shown(page):
    return page.locator(".item .id").all_inner_texts()


def test_the_filters_and_the_readers_place_outlast_a_reload_a_link_and_a_visit_to_another_section(page):
    page.click("[data-filter=order]")
    page.fill("#item-search", "secret")
    page.select_option("#item-label", "tie")
    page.click("#item-more")
    page.locator(".item summary").nth(12).click()
    before = shown(page)

    def is_as_it_was():
        expect(page.locator(".item[open] .id")).to_have_text(before[12])
        assert (shown(page), page.input_value("#item-search")) == (before, "secret")

    page.reload()
    is_as_it_was()
    expect(page.locator(".item[open] summary")).to_be_in_viewport()
    page.locator("#review-queue td a").last.click()
    expect(page.locator("#item-search")).to_have_value("")
    page.go_back()
    is_as_it_was()
    for section in ("#about", "#items"):
        page.click(f"nav a[href='{section}']")
        page.reload()
        is_as_it_was()


@pytest.mark.parametrize("rule", ["per_rater", "force_tie"])
def test_a_link_leads_to_the_items_with_a_pools_label_and_a_judges_verdict(page, hostile, rule):
    pool, judge = HOSTILE[2], HOSTILE[1]
    given = aggregated_labels(hostile.corpus, pool, rule)[:, 0] > 0
    expected = hostile.corpus.items["item"][given & (ReportContext(hostile).verdicts(judge, "json").label == 1)]
    page.goto(page.url + items_link("", pool=pool, label="A", judge=judge, verdict="tie", rule=rule).address)
    page.wait_for_selector("#item-clear")
    page.evaluate("const more = document.getElementById('item-more'); while (!more.hidden) more.click()")
    assert sorted(shown(page)) == sorted(expected) != []


def test_a_tables_item_opens_in_the_browser_each_time(page):
    link = page.locator("#review-queue td a").last
    for _ in range(2):
        link.click()
        expect(page.locator(".item[open] .id")).to_have_text(link.inner_text())
        expect(page.locator(".item[open] summary")).to_be_in_viewport()


def test_show_more_moves_the_focus_to_the_new_items(page):
    page.press("#item-more", "Enter")
    expect(page.locator(".item summary").nth(10)).to_be_focused()


def test_one_click_lists_the_errors_with_the_reply_and_the_raters_note(context, tmp_path):
    item = np.arange(40)
    corpus, rows = rated([item < 10, item < 12] * np.array(1), j=((item >= 3) & (item < 8)) * 1)
    corpus.ratings["Notes"] = np.where(corpus.ratings["rater"] == "0", HOSTILE[0], "")
    corpus.items["prompt"], rows = "Question " + corpus.items["item"], rows.assign(reply="Looks fine")
    publish([results_of(corpus, rows)], [], tmp_path)
    page = context.new_page()
    page.goto((tmp_path / "report.html").as_uri())
    misses = [f"{number:06}" for number in (0, 1, 2, 8, 9)]
    for link, total in (
        ("#confusion a[aria-label*='people fail, judge pass']", 7),
        ("#errors a >> nth=0", 5),
    ):
        page.click(link)
        expect(page.locator("#item-count")).to_contain_text(f"of {total}.")
        assert set(misses) <= set(shown(page)[:7])
    page.click(".item summary")
    expect(page.locator(".item .body")).to_contain_text(f"0 (fail): {HOSTILE[0]}")
    expect(page.locator(".item .body")).to_contain_text("Looks fine")
    page.close()


def test_a_note_that_was_read_as_an_attribute_shows_once(context, tmp_path):
    failing = np.arange(40) % 2
    corpus, rows = rated([failing], j=failing * (np.arange(40) > 10))
    corpus.items["comment"], corpus.items["topic"] = "Wrong date", "history"
    publish([results_of(corpus, rows, primary={"failure": "fail"})], [], tmp_path)
    page = context.new_page()
    page.goto(f"{(tmp_path / 'report.html').as_uri()}#items?search=000030")
    page.click(".item summary")
    expect(page.locator(".item .body")).to_contain_text("topic: history")
    assert page.text_content(".item .body").count("Wrong date") == 1
    page.evaluate("address => location.hash = address", items_link("", only=list_name(ALL_MISSES)).address)
    assert page.text_content(".miss .body").count("Wrong date") == 1
    page.close()


@pytest.fixture(scope="module")
def crowded(context, tmp_path_factory):
    """Three pools that rank the models differently, and eight judges with long names. The ids are 0, 1, 2…"""
    rng, world = (
        np.random.default_rng(0),
        World(items=120, cluster_size=1, raters=8, pool_effects=(3, -3), rater_effect_sd=0),
    )
    corpus, truth = world.draw(rng)
    ratings = corpus.ratings.assign(item=corpus.ratings["item"].astype(int))
    third = ratings[ratings["pool"] == "expert"].assign(pool="in-house computational linguists, second shift, Berlin")
    prompts = [f"Item 7 of the list,\npart {row}." for row in range(120)]
    corpus = corpus_of(pd.concat([ratings, third]), corpus.items.assign(item=range(120), prompt=prompts))
    names = (f"an_organisation/Some_Model_3_{size}_Instruct_Turbo_Preview_2026" for size in range(8))
    verdicts = (verdict_rows(corpus, judge_codes(rng, truth), name) for name in names)
    folder = tmp_path_factory.mktemp("crowded")
    publish([results_of(corpus, *verdicts, name="a_name_without_a_space_" * 4)], [], folder)
    page = context.new_page()
    page.goto(f"{(folder / 'report.html').as_uri()}#items?search=7")
    return page


@pytest.mark.parametrize(("media", "width"), [("screen", 390), ("print", 688), ("screen", 1280)])
def test_three_pools_and_eight_judges_fit_a_phone_paper_and_a_desk(crowded, media, width):
    crowded.set_viewport_size({"width": width, "height": 800})
    crowded.emulate_media(media=media)
    cut = "all => all.filter(one => one.scrollWidth > one.clientWidth + 1).map(one => one.textContent.slice(0, 60))"
    assert crowded.eval_on_selector_all(".card .scrolls, .sheet .scrolls, article, h1, h3, .claim", cut) == []
    assert crowded.evaluate("document.documentElement.scrollWidth") == width
    headlines = crowded.locator(".claim").all_inner_texts()
    assert len(set(headlines)) == len(headlines) > 3


def test_an_id_or_a_heading_finds_its_item_first(crowded):
    crowded.emulate_media(media="screen")
    assert (shown(crowded)[0], crowded.inner_text("#item-count")) == ("7", "Showing 10 of 120.")
    crowded.fill("#item-search", crowded.locator(".item summary > bdi").nth(3).inner_text())
    assert crowded.inner_text("#item-count") == "Showing 1 of 1."


def test_the_next_step_leads_to_the_misses_with_explanations_beside_notes(context, tmp_path):
    item = np.arange(120)
    failing = item % 2
    corpus, rows = rated([failing, failing, failing * (item != 1)], j=failing * (item > 80))
    corpus.ratings["notes"] = np.where(corpus.ratings["rater"] == "0", HOSTILE[0], "")
    rows = rows.assign(reply=f"{HOSTILE[1]}\nVerdict: pass")
    publish([results_of(corpus, rows, primary={"failure": "fail"})], [], tmp_path)
    page = context.new_page()
    page.goto((tmp_path / "report.html").as_uri())
    page.click(".next a")
    expect(page.locator("#item-count")).to_have_text("Showing 10 of 40.")
    assert page.locator(".miss .words").all_inner_texts()[:2] == [HOSTILE[1], f"0 (fail): {HOSTILE[0]}"]
    page.evaluate("const more = document.getElementById('item-more'); while (!more.hidden) more.click()")
    assert shown(page)[-1] == "000001"
    page.close()


def test_a_cell_of_the_grid_unfolds_its_judges_grade(context, tmp_path):
    people, judge = confused(30, 10, 10, 70)
    results = results_of(*rated(people, best=people, other=judge))
    (tmp_path / "report.html").write_text(Page(report_on_criteria(tone=results, style=results)).html(), "utf-8")
    page = context.new_page()
    page.goto((tmp_path / "report.html").as_uri())
    page.locator(".grid a[href*=grade]").last.click()
    expect(page.locator(":target p")).to_be_in_viewport()
    expect(page.locator(":target")).to_contain_text("other is ")
    page.close()

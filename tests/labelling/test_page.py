"""The labelling page in headless Chromium, opened from a file and worked by the keyboard."""

import base64
import json
import re

import pandas as pd
import pytest
from playwright.sync_api import expect

from harness.config.loading import check_config
from harness.config.narrowing import for_each_criterion
from harness.corpus.load import load_corpus
from harness.corpus.notes import notes_by_item
from harness.labelling.command import write_sheet
from harness.labelling.recheck import write_recheck
from tests.support.browser import chromium, until_ready
from tests.support.files import refused
from tests.support.production import MODELS, configured, judged, labels_of, rate, settings, traffic

SAVED = "labels-by-*.csv"


@pytest.fixture(scope="module")
def context():
    """One computer for all the tests, whose pages share its storage."""
    with chromium() as context:
        yield context


@pytest.fixture
def page(context):
    """Whatever a test does, the page may log nothing, fetch nothing and run no item's text."""
    page, events, requests = context.new_page(), [], []
    page.warnings = []
    for event in ("console", "pageerror", "popup"):
        page.on(event, lambda happened: events.append(str(happened)))
    page.on("dialog", lambda dialog: (page.warnings.append(dialog.type), dialog.accept()))
    page.on("request", lambda request: requests.append(request.url))
    yield page
    assert page.evaluate("window.ran") is None
    assert events == [] and set(page.warnings) <= {"beforeunload"}
    assert all(re.fullmatch(r"file:.*\.html", address) for address in requests)
    forget(page)
    page.close()


def forget(page):
    page.evaluate("try { localStorage.clear(); sessionStorage.clear() } catch {}")


def begin(page, file, name="ana"):
    page.goto(file.as_uri())
    if name:
        page.fill("#name", name)
    page.keyboard.press("Enter")


def press(page, *keys):
    for key in keys:
        until_ready(page)
        page.keyboard.press(key)


def answer(page, label):
    """Press the key that is printed on the label's button."""
    keys = "buttons => Object.fromEntries(buttons.map(b => [b.querySelector('b').innerText, b.innerText[0]]))"
    press(page, page.eval_on_selector_all(".active .choice", keys)[label].lower())


def seen(page, kind):
    """The right label for the responses as they are shown."""
    texts = page.locator(".answer .text-rendered").all_inner_texts()
    return rate(kind, dict(zip(("response_a", "response_b"), texts, strict=False)))


def label_items(page, kind, count):
    for _ in range(count):
        answer(page, seen(page, kind))


def save(page, folder):
    """Download as a browser does, which numbers a file whose name is taken."""
    with page.expect_download() as started:
        page.keyboard.press("s")
    stem = started.value.suggested_filename.removesuffix(".csv")
    taken = len(list(folder.glob(f"{stem}*.csv")))
    started.value.save_as(file := folder / (f"{stem} ({taken}).csv" if taken else f"{stem}.csv"))
    return file


def written(folder, kind="nominal", name="labels.html", size=6, **options):
    table = traffic(kind, 40)
    write_sheet(configured(folder, kind, table), size, folder / name, **options)
    return table


def true_ratings(folder, kind, table):
    ratings = load_corpus(configured(folder, kind, table, SAVED)).ratings
    assert ratings["label"].tolist() == table.set_index("item")["truth"][ratings["item"]].tolist()
    return ratings


@pytest.mark.parametrize("kind", ["nominal", "pairwise"])
def test_every_label_reads_back_through_a_reload(page, tmp_path, kind):
    table = written(tmp_path, kind, size=8)
    page.goto((tmp_path / "labels.html").as_uri())
    page.keyboard.type("ana\n")
    label_items(page, kind, 3)
    assert page.inner_text("#unsaved").strip() == "(3 unsaved)"
    page.reload()
    assert (page.warnings, page.inner_text("#place")) == (["beforeunload"], "Item 4 of 8")
    assert "left" in page.inner_text("#left")
    label_items(page, kind, 5)
    assert save(page, tmp_path).name == "labels-by-ana.csv"
    page.reload()
    assert len(page.warnings) == 1
    ratings = true_ratings(tmp_path, kind, table)
    assert ratings["rater"].tolist() == ["ana"] * 8
    assert (ratings["seconds"].astype(float) > 0).all() and pd.to_datetime(ratings["time"]).notna().all()
    if kind == "pairwise":
        assert set(ratings["shown"]) == {"ab", "ba"}


def test_corrections_and_notes_count_once_however_often_the_rater_saves(page, tmp_path):
    table = written(tmp_path)
    begin(page, tmp_path / "labels.html")
    other = {"pass": "fail", "fail": "pass"}
    answer(page, other[seen(page, "nominal")])
    label_items(page, "nominal", 2)
    save(page, tmp_path)
    press(page, "u", "ArrowLeft", "ArrowLeft", "n")
    page.keyboard.type('=1+1, "sure"\n')
    label_items(page, "nominal", 1)
    assert page.inner_text("#place") == "Item 3 of 6"
    press(page, "x")
    assert save(page, tmp_path).name == "labels-by-ana (1).csv"
    assert "'=1+1" in save(page, tmp_path).read_text(encoding="utf-8")
    assert len(true_ratings(tmp_path, "nominal", table)) == 2
    corpus = load_corpus(configured(tmp_path, "nominal", table, SAVED))
    assert list(map(list, notes_by_item(corpus).values())) == [['=1+1, "sure"']]
    (drawn,) = corpus.metadata.rounds
    assert (len(drawn.skipped), drawn.deleted) == (1, 0)

    last = tmp_path / "labels-by-ana (2).csv"
    last.write_bytes(last.read_bytes().replace(b"cannot tell", b"pass"))
    with refused("answers differ", "labels-by-ana (1).csv", "labels-by-ana (2).csv"):
        load_corpus(configured(tmp_path, "nominal", table, SAVED))


def test_raters_and_pages_on_one_computer_never_mix_and_a_file_loads_into_its_own(page, tmp_path):
    table = written(tmp_path)
    written(tmp_path, name="other.html")
    begin(page, tmp_path / "labels.html")
    label_items(page, "nominal", 3)
    anas = save(page, tmp_path)
    for name, rater, refusal in (("other.html", "ana", "another labelling page"), ("labels.html", "ben", "“ana”")):
        begin(page, tmp_path / name, rater)
        page.set_input_files("#file", anas)
        expect(page.locator("#problem")).to_contain_text(refusal)
        assert page.inner_text("#place") == "Item 1 of 6"
    label_items(page, "nominal", 1)
    save(page, tmp_path)

    forget(page)
    page.goto((tmp_path / "labels.html").rename(tmp_path / "attachment.html").as_uri())
    pd.read_csv(anas, dtype=str)[::-1].to_csv(anas, sep=";", index=False, encoding="utf-16")
    page.set_input_files("#file", anas)
    expect(page.locator("#place")).to_have_text("Item 4 of 6")
    label_items(page, "nominal", 1)
    save(page, tmp_path)
    assert true_ratings(tmp_path, "nominal", table)["rater"].value_counts().to_dict() == {"ana": 4, "ben": 1}


def test_a_browser_that_keeps_nothing_says_so_and_still_saves(page, tmp_path):
    table = written(tmp_path, raters=["Zoë Ng"])
    page.add_init_script("Storage.prototype.setItem = () => { throw new DOMException('', 'QuotaExceededError') }")
    begin(page, tmp_path / "labels-Zoë-Ng.html", name="")
    assert page.is_visible("#no-storage")
    label_items(page, "nominal", 2)
    save(page, tmp_path)
    assert true_ratings(tmp_path, "nominal", table)["rater"].tolist() == ["Zoë Ng"] * 2


def test_all_criteria_are_answered_on_one_screen(page, tmp_path):
    items = pd.DataFrame({"item": list("abcde"), "response": ["yes 1", "no 2", "no 3", "yes 3", "no 1"]})
    criteria = {"polite": {"scale": {"nominal": ["yes", "no"]}}, "depth": {"scale": {"ordinal": [1, 2, 3]}}}

    def config(**corpus):
        return check_config({"name": "t", "corpus": {"items": items, **corpus}, "criteria": criteria}, tmp_path / "j")

    write_sheet(config(), 4, tmp_path / "labels.html")
    begin(page, tmp_path / "labels.html")
    for number in range(4):
        assert (page.inner_text("#place"), page.locator(".question").count()) == (f"Item {number + 1} of 4", 2)
        for label in page.inner_text(".answer .text-rendered").split():
            answer(page, label)
            if number == 1:
                page.reload()
    save(page, tmp_path)
    for place, corpus in enumerate(for_each_criterion(config(ratings=SAVED), load_corpus)):
        truth = items.set_index("item")["response"].str.split().str[place]
        assert (len(corpus.ratings), corpus.ratings["label"].tolist()) == (4, truth[corpus.ratings["item"]].tolist())


def test_a_recheck_reveals_after_the_blind_label_and_only_settled_labels_count(page, tmp_path):
    table = traffic("pairwise", 20).assign(truth="A", response_a="1.0")
    first = labels_of(table, rater="ana").assign(label=["A", "B"] * 10)
    config = settings("pairwise", table.assign(verdict="A"), first)
    config["judges"][0]["path"] = config["judges"][0]["path"].assign(reply="It is **clearer**.")
    write_recheck(judged(check_config(config, tmp_path / "judges.yaml")), None, tmp_path / "labels.html")
    assert "clearer" not in (tmp_path / "labels.html").read_text(encoding="utf-8")
    begin(page, tmp_path / "labels.html")
    for _ in range(6):
        assert page.locator(".reveal").count() == 0
        answer(page, right := seen(page, "pairwise"))
        if page.locator(".reveal").count():
            assert page.locator(".reveal dd").all_inner_texts() == [right, {"A": "B", "B": "A"}[right], right]
            assert page.inner_text(".reveal strong") == "clearer"
            answer(page, right)
    answer(page, "tie")
    press(page, "u")
    page.reload()
    assert page.locator(".reveal dd").first.inner_text() == "tie"

    def rechecked():
        corpus = load_corpus(configured(tmp_path, "pairwise", table, [first, SAVED]))
        labels = corpus.metadata.rechecks[0].labels
        assert set(corpus.ratings.set_index("item")["label"][[one.item for one in labels]]) == {"A"}
        assert {one.first for one in labels} == {"A", "B"}
        return sorted(one.blind for one in labels)

    unsettled = save(page, tmp_path)
    assert rechecked() == ["A"] * 6
    forget(page)
    page.reload()
    page.set_input_files("#file", unsettled)
    expect(page.locator(".reveal dd").first).to_have_text("tie")
    answer(page, seen(page, "pairwise"))
    save(page, tmp_path)
    assert rechecked() == ["A"] * 6 + ["tie"]


MARKUP = (
    "</script><script>window.ran = 1</script><img src=x onerror='window.ran = 1'><!-- <link rel=stylesheet href=s.css>"
    " [a](javascript:window.ran=1) ![b](picture.png) <a href=next.htm>c</a> <style>*{display:none}</style>"
)


def test_a_transcript_has_roles_and_folded_calls_and_its_markup_stays_text(page, tmp_path):
    def conversation(outcome):
        call = {"id": "1", "type": "function", "function": {"name": "find", "arguments": json.dumps({"q": MARKUP})}}
        return [
            {"role": "system", "content": "Be brief."},
            {"role": "user", "content": MARKUP},
            {"role": "assistant", "content": None, "tool_calls": [call]},
            {"role": "tool", "tool_call_id": "1", "content": MARKUP},
            {"role": "tool", "tool_call_id": "2", "content": json.dumps({"rows": list(range(500)), "paid": 84})},
            {"role": "assistant", "content": f"It is **{outcome}**.\n\n```\n{MARKUP}\n```"},
        ]

    truth = {"a": "pass", "b": "fail", "c": "pass"}
    items = pd.DataFrame({"item": list(truth), "conversation": [json.dumps(conversation(x)) for x in truth.values()]})

    def config(**corpus):
        corpus |= {"items": items, "scale": {"nominal": ["pass", "fail"]}}
        return check_config({"name": "t", "question": MARKUP, "corpus": corpus}, tmp_path / "j")

    write_sheet(config(), 3, tmp_path / "labels.html")
    begin(page, tmp_path / "labels.html", MARKUP[:60])
    assert page.locator(".text-role").all_inner_texts() == ["System", "Assistant", "Assistant"]
    assert page.inner_text(".text-call b") == "Tool call: find"
    assert not page.is_visible(".text-result pre")
    assert '…, "paid": 84}' in page.locator(".text-gist").last.inner_text()
    press(page, "o")
    assert [page.inner_text(part).strip() for part in (".text-result pre", ".text-turn > pre", ".asked")] == [
        MARKUP
    ] * 3
    assert (page.locator("body :is(a, img, link, style)").count(), page.locator("script").count()) == (0, 2)
    page.set_viewport_size({"width": 360, "height": 740})
    for _ in truth:
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        answer(page, page.inner_text(".answer strong"))
        page.reload()
    save(page, tmp_path)
    assert load_corpus(config(ratings=SAVED)).ratings.set_index("item")["label"].to_dict() == truth


def test_the_source_is_blind_and_allows_no_request(tmp_path):
    table = traffic("pairwise", 40).assign(category="secret-stratum", verdict="tie")
    table["item"] += table["model_a"]
    write_sheet(configured(tmp_path, "pairwise", table), 20, tmp_path / "labels.html")
    source = (tmp_path / "labels.html").read_text(encoding="utf-8")
    data = json.loads(re.search(r'<script id="data"[^>]*>(.*?)</script>', source)[1])
    hidden = base64.b64decode(data.pop("hidden")).decode()
    assert not re.search("|".join([*MODELS, "secret", "verdict"]), json.dumps(data) + hidden)
    assert json.loads(hidden)["reveal"] is None and '"tie"' not in hidden
    assert re.search(r"content=\"default-src 'none'; style-src 'sha256-\S+'; script-src 'sha256-\S+';", source)


def test_a_recheck_proposes_its_rater_ignores_a_double_press_and_fits_a_phone(page, tmp_path):
    table = traffic("nominal", 120).assign(truth="pass", verdict="pass")
    config = judged(configured(tmp_path, "nominal", table, labels_of(table, rater="Ana")))
    write_recheck(config, 110, tmp_path / "labels.html", rater="ana")
    page.set_viewport_size({"width": 375, "height": 740})
    begin(page, tmp_path / "labels.html", name="")
    assert page.inner_text("#left") == "Ana"
    twice = (
        "key => [1, 2].map(() => new KeyboardEvent('keydown', {key, bubbles: true}))"
        ".forEach((event) => document.body.dispatchEvent(event))"
    )
    page.evaluate(twice, "1")
    assert page.inner_text("#place") == "Item 2 of 110"
    press(page, "u")
    assert page.inner_text("#last") == "Item 1: your first label, pass, stays. Settle it again"
    press(page, "1")
    until_ready(page)
    page.evaluate(twice, "2")
    assert (page.inner_text("#place"), page.locator(".reveal").count()) == ("Item 2 of 110", 1)
    page.evaluate("answers.rows.forEach((_, row) => answers.change(row, {})), openItem(109)")
    place, buttons = (page.locator(part).bounding_box() for part in ("#place", "nav"))
    assert place["x"] + place["width"] <= buttons["x"]

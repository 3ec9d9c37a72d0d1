"""A labelling page of 1,000 items with 10,000 characters each: how long it takes to open, and to show the next item.

Usage: python -m benchmarks.labelling_page [--chromium PATH]

The items are agents' conversations, with Markdown, code and tool calls. The baseline is an empty page.
"""

import argparse
import json
import shutil
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from playwright.sync_api import Browser, sync_playwright

from benchmarks.report import OPENINGS, PAINTED, opening, texts
from harness.config.loading import check_config
from harness.labelling.command import write_sheet
from tests.support.browser import until_ready

ITEMS, CHARACTERS, KEYS = 1000, 10_000, 100
TIME_KEYS = """window.waits = [];
addEventListener("keydown", ({ timeStamp }) =>
  requestAnimationFrame(() => setTimeout(() => waits.push(performance.now() - timeStamp))), true)"""


def response(sentences: list[str]) -> str:
    """An agent's steps, as they are after a list of chat messages has been read."""
    steps = []
    for first, second, third, fourth in zip(*[iter(sentences)] * 4, strict=False):
        call = json.dumps({"name": "search", "arguments": {"query": first[:40]}})
        result = json.dumps({"hits": [{"text": second, "score": 0.5}], "total": 1})
        markdown = f"## {first[:20]}\n\n{first}\n\n- **{third[:9].strip()}** {third}\n\n```python\n{fourth}\n```"
        steps.append(f"Assistant: {markdown}\n{call}\n\nTool: {result}")
    return "\n\n".join(steps)[:CHARACTERS]


def write_page(file: Path) -> None:
    sentences = np.reshape(np.array(texts(np.random.default_rng(0), ITEMS * 80, 30), object), (ITEMS, -1))
    items = pd.DataFrame({"item": [f"q{n}" for n in range(ITEMS)], "response": [response([*one]) for one in sentences]})
    assert (items["response"].str.len() == CHARACTERS).all()
    corpus = {"scale": {"nominal": ["pass", "fail"]}, "items": items}
    started = time.process_time()
    write_sheet(check_config({"name": "page", "corpus": corpus}, file.with_name("judges.yaml")), ITEMS, file)
    print(f"Writing the page: {time.process_time() - started:.1f} s of CPU, {file.stat().st_size / 1e6:.1f} MB")


def press_keys(browser: Browser, file: Path) -> None:
    """Time each key from the press to the painting of the next item."""
    page = browser.new_page()
    tab = page.context.new_cdp_session(page)
    tab.send("Performance.enable")

    def cpu_seconds() -> float:
        return next(
            one["value"] for one in tab.send("Performance.getMetrics")["metrics"] if one["name"] == "ProcessTime"
        )

    page.goto(file.as_uri())
    page.keyboard.type("rater\n")
    page.evaluate(PAINTED)
    page.evaluate(TIME_KEYS)
    before = cpu_seconds()
    for _ in range(KEYS):
        until_ready(page)
        page.keyboard.press("1")
        page.evaluate(PAINTED)
    cpu, waits = cpu_seconds() - before, page.evaluate("waits")
    assert page.inner_text("#place") == f"Item {KEYS + 1} of {ITEMS}"
    print(
        f"A key shows the next item in {np.median(waits):.0f} ms, and the slowest of {len(waits)} in {max(waits):.0f} "
        f"(target: 100), with {1000 * cpu / KEYS:.0f} ms of CPU each"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--chromium", default=shutil.which("chromium"))
    chromium = parser.parse_args().chromium
    with tempfile.TemporaryDirectory() as name, sync_playwright() as playwright:
        labels, empty = Path(name) / "labels.html", Path(name) / "empty.html"
        write_page(labels)
        empty.write_text("<!doctype html><p>Empty")
        browser = playwright.chromium.launch(executable_path=chromium)
        for title, file, last in (("An empty page", empty, "p"), ("The page (target: 2 s)", labels, "#guide li")):
            seconds, cpu = np.median([opening(browser, file, last) for _ in range(OPENINGS)], axis=0)
            print(f"{title} opens in {seconds:.2f} s, with {cpu:.2f} s of CPU")
        press_keys(browser, labels)


if __name__ == "__main__":
    main()

"""Simulated production traffic: items with a known truth, a biased judge, and a rater who fills in sheets."""

import json
from unittest import mock

import numpy as np
import openpyxl
import pandas as pd

from harness.analyses import results
from harness.analyses.correction import corrected
from harness.config.loading import check_config
from harness.store.folder import open_folder
from harness.sweep.design import design_run
from harness.sweep.send import sweep
from harness.verdicts.table import read_verdicts

SCALES = {"nominal": {"nominal": ["pass", "fail"]}, "ordinal": {"ordinal": [1, 2, 3, 4, 5]}, "pairwise": "pairwise"}
MODELS = np.array(["alder", "birch", "cedar"])


def traffic(kind, size=600, seed=0, noise=0.5):
    """`truth` is what a rater says, and `verdict` what the judge says, which is harsher. Texts hold the quality."""
    generator = np.random.default_rng(seed)
    model = np.arange(size) % 3
    quality = 0.5 * model + generator.normal(size=size)
    seen = quality - 0.6 + generator.normal(0, noise, size)
    items = pd.DataFrame({"item": [f"q{n:06}" for n in range(size)], "prompt": [f"Task {n}" for n in range(size)]})
    if kind == "pairwise":
        quality, seen = quality - 0.5 * ((model + 1) % 3), seen - 0.5 * ((model + 1) % 3)
        texts = {"response_a": [f"{q:.4f}" for q in quality], "response_b": "0.0000"}
        items = items.assign(model_a=MODELS[model], model_b=MODELS[(model + 1) % 3], **texts)
    else:
        items = items.assign(model=MODELS[model], response=[f"{q:.4f}" for q in quality])
    return items.assign(truth=_label(kind, quality.round(4)), verdict=_label(kind, seen))


def outputs():
    """The unrated items of the manual's example."""
    traffic("nominal")[["item", "prompt", "response"]].to_csv("outputs.csv", index=False)


def _label(kind, quality):
    labels, edges = {
        "nominal": (["fail", "pass"], [-0.3]),
        "ordinal": (list("12345"), [-1.2, -0.4, 0.4, 1.2]),
        "pairwise": (["B", "tie", "A"], [-0.20005, 0.20005]),
    }[kind]
    return np.array(labels)[np.digitize(quality, edges)]


def settings(kind, table, ratings=None, **more):
    """A config for the API, with the judge's verdicts recorded."""
    corpus = {"scale": SCALES[kind], "items": table.drop(columns=["truth", "verdict"])}
    verdicts = table[["item", "verdict"]].rename(columns={"verdict": "label"})
    return {
        "name": "t",
        "corpus": corpus | ({} if ratings is None else {"ratings": ratings}),
        "sample": {"from": "all"},
        "judges": [{"name": "j", "backend": "recorded", "path": verdicts}],
        "bootstrap": {"replicates": 100},
    } | more


def configured(folder, *arguments, **more):
    return check_config(settings(*arguments, **more), folder / "judges.yaml")


def labels_of(table, **columns):
    return table[["item", "truth"]].rename(columns={"truth": "label"}).assign(**columns)


def rate(kind, row):
    """From the texts alone, as they are shown."""
    texts = [float(row[c].lstrip("'")) for c in ("response", "response_a", "response_b") if c in row]
    return str(_label(kind, texts[0] - sum(texts[1:])))


def fill_in(file, kind, rows=None):
    """Rates the first `rows` of a sheet in any format, and saves it in place."""
    if file.suffix == ".csv":
        sheet = pd.read_csv(file, dtype=str, keep_default_na=False)
        sheet.loc[sheet.index[:rows], "label"] = [rate(kind, row) for row in sheet.to_dict("records")[:rows]]
        sheet.assign(rater="ann").to_csv(file, index=False)
    elif file.suffix == ".xlsx":
        book = openpyxl.load_workbook(file)
        header, *body = book.worksheets[0].rows
        for cells in body[:rows]:
            row = {name.value: cell for name, cell in zip(header, cells, strict=True)}
            row["label"].value, row["rater"].value = rate(kind, {name: c.value for name, c in row.items()}), "ann"
        book.save(file)
    else:
        tasks = json.loads(file.read_bytes())
        for number, task in enumerate(tasks[:rows], 1):
            answer = {"from_name": "label", "type": "choices", "value": {"choices": [rate(kind, task["data"])]}}
            work = {"id": number, "completed_by": {"email": "ann"}, "result": [answer], "lead_time": 9.5}
            task |= {"id": number, "annotations": [work]}
        file.write_text(json.dumps(tasks))


def judged(config):
    """Store a run of one criterion, without its analyses and report."""
    with open_folder(config.run_folder) as folder:
        folder.save_all(sweep([design_run(config)], folder.calls), {})
    return config


def analysed(folder, *arguments, analyses=(corrected,), **more):
    """The results of the corrections alone, with no report."""
    with open_folder(folder / "run") as run:
        snapshot = sweep([design_run(configured(folder, *arguments, **more))], run.calls)[0]
        with mock.patch.object(results, "ANALYSES", analyses or results.ANALYSES):
            return results.analyse(snapshot, read_verdicts(snapshot, run.calls))

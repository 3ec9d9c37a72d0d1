"""The files that the manual's readers have, saved in the current folder. Most are made from SummEval."""

import json
import shutil
from functools import cache
from pathlib import Path

import pandas as pd

from tests.support.tool_exports import small_exports


@cache
def _summeval(data):
    rows = pd.read_json(data / "summeval/model_annotations.aligned.paired.jsonl.gz", lines=True)
    scores = pd.read_csv(data / "summeval/judge_scores.csv").merge(rows[["id", "model_id"]].reset_index(names="item"))
    names = {"model_id": "model", "text": "prompt", "decoded": "response"}
    return rows.rename(columns=names).reset_index(names="item"), scores


def _pass_or_fail(data):
    """A summary passes with a consistency of 4 or more, by the first expert and by GPT-4o."""
    rows, scores = _summeval(data)
    judged = scores.query("judge == 'gpt-4o' and aspect == 'consistency'").set_index("item")["label"]
    grades = {"human_label": rows["expert_annotations"].str[0].str["consistency"], "judge_label": judged}
    labels = {name: (grade >= 4).map({True: "pass", False: "fail"}) for name, grade in grades.items()}
    return rows[["item", "prompt", "response"]].assign(**labels)


def trust(data):
    names = {"item": "id", "prompt": "input", "response": "output"}
    _pass_or_fail(data).rename(columns=names).to_csv("labels.csv", index=False)


def choice(data):
    rows, scores = _summeval(data)
    ratings = [
        (item, pool, rating["coherence"])
        for pool, column in {"crowd": "turker_annotations", "expert": "expert_annotations"}.items()
        for item, given in rows[column].items()
        for rating in given
    ]
    pd.DataFrame(ratings, columns=["item", "pool", "label"]).to_csv("ratings.csv", index=False)
    rows[["item", "model", "prompt", "response"]].to_csv("items.csv", index=False)
    scores.query("aspect == 'coherence'")[["item", "judge", "label"]].to_csv("verdicts.csv", index=False)


def score(data):
    rows = _pass_or_fail(data)
    rows[["item", "prompt", "response"]].to_csv("outputs.csv", index=False)
    rows[["item"]].assign(label=rows["judge_label"]).to_csv("verdicts.csv", index=False)


def fill_in(data):
    """With the first expert's published labels."""
    sheet = pd.read_excel("labels.xlsx", engine="openpyxl")
    sheet.assign(label=sheet["item"].map(_pass_or_fail(data)["human_label"])).to_excel("labels.xlsx", index=False)


def flagged():
    """A judge flags 400 of 6,000 items. People find 300 failures among those, and 20 among 400 of the others."""
    verdicts = pd.DataFrame({"item": range(6000), "label": ["fail"] * 400 + ["pass"] * 5600})
    verdicts.to_csv("verdicts.csv", index=False)
    verdicts[["item"]].to_csv("items.csv", index=False)
    labels = ["fail"] * 300 + ["pass"] * 100 + ["fail"] * 20 + ["pass"] * 380
    verdicts[:800].assign(label=labels).to_csv("labels.csv", index=False)


def langfuse_export():
    Path("export").mkdir()
    for name, content in small_exports()["langfuse"].items():
        Path("export", name).write_text(json.dumps(content))


def _releases(data):
    """Two systems' summaries of the same articles. One passes with a fluency of 4 or more."""
    rows, scores = _summeval(data)
    judged = scores.query("judge == 'gpt-4o' and aspect == 'fluency'").set_index("item")["label"]
    grades = {"human": rows["expert_annotations"].str[0].str["fluency"], "label": judged}
    rows = rows.assign(**{name: (grade >= 4).map({True: "pass", False: "fail"}) for name, grade in grades.items()})
    rows = rows.assign(item=pd.factorize(rows["id"])[0] + 1)
    return {"a": rows.query("model == 'M13'"), "b": rows.query("model == 'M20'")}


def releases(data):
    for name, rows in _releases(data).items():
        rows[["item", "prompt", "response"]].to_csv(f"release_{name}.csv", index=False)
        rows[["item", "label"]].to_csv(f"verdicts_{name}.csv", index=False)


def fill_in_releases(data):
    """With the first expert's published labels, found by the text, since the sheet hides the release."""
    sheet = pd.read_excel("labels.xlsx", engine="openpyxl")
    rows = pd.concat(_releases(data).values())
    labels = dict(zip(rows["response"].str.strip(), rows["human"], strict=True))
    sheet.assign(label=sheet["response"].str.strip().map(labels)).to_excel("labels.xlsx", index=False)


def mt_bench(data):
    shutil.copy(data / "mt-bench/human.parquet", ".")
    pd.read_csv(data / "mt-bench/gpt4_verdicts.csv").query("repeat == 0").to_csv("gpt4_verdicts.csv", index=False)

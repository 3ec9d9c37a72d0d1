"""Keys, and columns of labels that may be named after a rater, stay out of what is shared."""

import pandas as pd
import pytest

from tests.support.projects import command, write_project
from tests.support.reports import shared_slices, written

COLUMNS = {
    "api_key": ("alpha-one", "alpha-two"),
    "dbPassword": ("hunter", "letmein"),
    "account": ("sk-live-AAAA1111", "sk-live-BBBB2222"),
    "tenant": ("9f8e7d6c5b4a39281706", "0a1b2c3d4e5f60718293"),
    "category": ("Billing", "Shipping"),
    "Whoami": ("PASS", "Fail"),
}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder, half = tmp_path_factory.mktemp("private"), [n // 2 % 2 for n in range(80)]
    labels = ["pass", "fail"] * 40
    table = pd.DataFrame({"item": range(80), "label": labels, "Anna": ["#N/A", *map(str.upper, labels[1:])]})
    table.assign(**{name: [values[n] for n in half] for name, values in COLUMNS.items()}).to_csv(
        folder / "r.csv", index=False
    )
    verdicts = ["pass" if wrong else label for label, wrong in zip(labels, half, strict=True)]
    pd.DataFrame({"item": range(80), "label": verdicts}).to_csv(folder / "v.csv", index=False)
    corpus = {"ratings": "r.csv", "scale": {"nominal": ["pass", "fail"]}}
    judges = [{"name": "j", "backend": "recorded", "path": "v.csv"}]
    command("run", write_project(folder, corpus=corpus, judges=judges, report={"redact": True}))
    return folder / "runs/t"


def test_keys_and_the_names_of_label_columns_are_numbered(run):
    shared = " ".join(written(run).values()).lower()
    private = [value for name in ("api_key", "dbPassword", "account", "tenant") for value in COLUMNS[name]]
    assert [text for text in (*private, "whoami", "anna") if text.lower() in shared] == []
    assert "category=Billing" in shared_slices(run)


def test_a_copy_of_the_label_is_no_slice(run):
    sliced = {name.partition("=")[0] for name in pd.read_csv(run / "results.csv")["slice"].dropna()}
    assert "anna" not in sliced and {"whoami", "category"} <= sliced

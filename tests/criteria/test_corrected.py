import openpyxl

from harness.audit import run_audit
from harness.labelling.command import write_sheet
from tests.support.criteria import configured, labels, recorded, table

ITEMS, SLIPS = 200, {"tone": 0.3, "safe": 0.02}


def test_a_targeted_workbook_draws_the_same_items_for_each_criterion_and_corrects_each(tmp_path):
    truth, file = table(dict.fromkeys(SLIPS, 0), ITEMS).set_index(["item", "criterion"]), tmp_path / "sheet.xlsx"
    corpus = {"items": table({"tone": 0}, ITEMS)[["item", "prompt", "response"]]}
    keys = {"sample": {"from": "all"}, "judges": [recorded(SLIPS, ITEMS)]}
    run_audit(before := configured(tmp_path, None, list(SLIPS), corpus, **keys))
    assert "Each has a row for each of 2 criteria" in write_sheet(before, 60, file, targeted=True)[0]

    book = openpyxl.load_workbook(file)
    header, *body = book.worksheets[0].rows
    for row in ({name.value: cell for name, cell in zip(header, cells, strict=True)} for cells in body):
        row["label"].value = truth["label"][row["item"].value, row["criterion"].value]
    book.save(file)
    for audit in run_audit(configured(tmp_path, file.name, list(SLIPS), corpus, **keys)).audits:
        row = audit.figures.query("metric == 'corrected_share' and subject == 'fail' and variant == ''").iloc[0]
        assert row["n"] == 60
        assert row["low"] < (labels(audit.manifest.criterion, 0, ITEMS, 0) == "fail").mean() < row["high"]

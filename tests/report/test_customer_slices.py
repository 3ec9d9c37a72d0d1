"""A shared file numbers the slices that name a customer."""

import re

import pandas as pd

import harness
from tests.support.reports import shared_slices, written

COLUMNS = ("customer", "Client Name", "tenantId", "account_number", "company", "organisation", "org_id", "patient")
COLUMNS += ("cust_name", "contact_name", "requester", "buyer", "caller", "sender", "merchant", "workspace")


def test_customers_are_numbered_and_other_slices_are_shown(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    items = pd.DataFrame(
        {"item": [f"i{n}" for n in range(60)], "prompt": [f"Q{n}" for n in range(60)], "response": "A"}
    )
    ratings = items[["item"]].assign(rater="r", label=["pass", "fail", "pass"] * 20)
    items = items.assign(**dict.fromkeys(COLUMNS, ("Acme", "Globex") * 30), customer_tier=["gold", "basic"] * 30)
    audit = harness.run(
        {
            "name": "t",
            "corpus": {"items": items, "ratings": ratings, "scale": {"nominal": ["pass", "fail"]}},
            "judges": [{"name": "j", "backend": "recorded", "path": ratings[["item", "label"]]}],
            "gates": [{"metric": "agreement", "slice": "customer=Acme", "min": 0.5}],
            "bootstrap": {"replicates": 100},
            "report": {"redact": True},
        }
    )
    files = written(audit.folder)
    assert audit.results.query("slice.str.endswith('=Acme')")["slice"].nunique() == len(COLUMNS)
    assert [name for name, text in files.items() if re.search("Acme|Globex", text)] == []
    assert "customer_tier=gold" in shared_slices(audit.folder) and "summary.md" in files

import pytest

from harness.judges.http import caller
from harness.sweep import batches


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    for module, name in ((caller, "BACKOFF"), (batches, "PAUSE")):
        monkeypatch.setattr(module, f"FIRST_{name}", 0.002)
        monkeypatch.setattr(module, f"LONGEST_{name}", 0.01)
    monkeypatch.setattr(batches, "LISTING_LAG", 0.05)

import pandas as pd

from harness.corpus.periods import named_values


def test_months_are_in_time_order_across_centuries_and_spellings():
    months = ["1999-12", "2000-01", "2025-12", "Jan-26", "2026-02"]
    assert named_values(pd.Series(months[::-1], dtype="str"), "month", None).names == months

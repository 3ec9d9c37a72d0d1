"""What the results cost, and what their folder has spent in all."""

import pandas as pd

from harness.analyses.replies.usage import USAGE
from harness.analyses.results import Results
from harness.report.wording import listed
from harness.sweep.costs import amount, in_words

_PAID_BACKENDS = ("openai", "anthropic")


def spending(*audits: Results) -> str:
    """Say what the calls of all the criteria cost, or return "" if no call had a price."""
    judges = audits[0].manifest.judges
    spent = audits[0].manifest.spent
    # Judges or criteria with the same calls share their replies, which were bought once.
    priced = {
        judge.prompts_hash: usage[usage["judge"] == judge.name]
        for results in audits
        for judge in results.manifest.judges
        if judge.price and (usage := results.typed_tables.get(USAGE)) is not None
    }
    rows = pd.concat(priced.values()) if priced else None
    sentences = []
    if rows is not None and rows["cost"].notna().any():
        cost = rows["cost"].sum()
        guessed = ", guessed from the length of the texts" if rows["prompt_tokens"].isna().any() else ""
        unpriced = [judge.name for judge in judges if judge.backend in _PAID_BACKENDS and not judge.price]
        sentences.append(f"At the prices in the config, the calls behind these results cost {amount(cost)}{guessed}.")
        if unpriced:
            sentences.append(f"That leaves out {listed(unpriced)}, for want of a `price`.")
    if spent and (spent.known or spent.possible):
        sentences.append(f"In all, this folder has spent {in_words(spent)}.")
    return " ".join(sentences)

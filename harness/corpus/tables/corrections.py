"""Refuses corrections that were typed as new rows, which would otherwise be averaged with the labels they correct."""

import pandas as pd

from harness.config.root import Config
from harness.corpus.files.table import quoted

_MOSTLY = 0.75
"""A rater who labels an item again mostly gives the same label. A correction never does."""
_MOST_RATERS = 10
"""In a larger pool, a few repeats that differ are to be expected."""
_FEWEST_ITEMS = 20
_FEW_WITHOUT_IDS = 0.25


def refuse_corrections(ratings: pd.DataFrame, config: Config) -> None:
    """Stop if a small pool's repeated ratings nearly all differ from the first ones, unless the config expects that.

    A row repeats another if it is of the same item in the same order, and no two names set their raters apart.
    """
    if config.corpus.repeated_ratings:
        return
    keys = [column for column in ("item", "shown") if column in ratings]
    again = ratings.duplicated(["pool", *keys], keep=False)
    for _, rows in ratings.reindex(columns=["pool", "rater", "label", *keys], fill_value="").groupby("pool"):
        items = rows["item"].nunique()
        if not again[rows.index].any() or items < _FEWEST_ITEMS or rows["rater"].nunique() > _MOST_RATERS:
            continue
        rows = rows[again[rows.index]]
        if (rows["rater"] == "").any() and rows["item"].nunique() <= _FEW_WITHOUT_IDS * items:
            rows = rows.assign(
                rater=rows.groupby(keys)["rater"].transform("max").where(rows["rater"] == "", rows["rater"])
            )
        else:
            rows = rows[rows["rater"] != ""]
        labels = rows[rows.duplicated([*keys, "rater"], keep=False)].groupby([*keys, "rater"])["label"]
        differ = labels.transform("nunique") > 1
        if (changed := int((labels.nunique() > 1).sum())) > _MOSTLY * labels.ngroups:
            first = rows.loc[differ.index[differ]].iloc[0]
            who = quoted(first["rater"]) if first["rater"] else "an unnamed rater"
            raise config.error(
                "corpus.ratings",
                f"some items have a second row with another label from the same rater ({changed:,} in all, such as "
                f"{quoted(first['item'])} by {who}). These look like corrections, and would be averaged with the "
                "labels that they correct.\n"
                "To correct labels, remove these rows, leave the first labels as they are, and use `harness label "
                "--recheck`. Correcting only a judge's misses flatters it, and so does overwriting them. If the rows "
                "are further ratings, name their raters or set `corpus.repeated_ratings: true`.",
            )

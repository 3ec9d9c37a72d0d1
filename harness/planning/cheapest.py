"""The cheapest design that reaches the wanted power, and the power of S2's choice under the other schemes."""

import pandas as pd

from harness.stats.statistic import FEW_CLUSTERS

FEW_ITEMS = FEW_CLUSTERS
_SETTING = ["epsilon", "pool_size", "scheme", "metric"]


def cheapest_designs(grid: pd.DataFrame, power: float, per_item: "pd.Series[float]") -> pd.DataFrame:
    """A row for each effect, pool size, scheme and metric. Where no design is `reached`, it is the most powerful.

    `per_item` follows the grid: the ratings that a typical item has. A design that asks for more than that, or has
    few items, is `doubtful`, and is chosen only where no other will do. `s2_ratings` is the cost of the design that
    S2 would choose, and `s2_power` its power under the row's scheme.
    """
    grid = grid.assign(
        ratings=grid["items"] * grid["raters"],
        reached=grid["power"] >= power,
        doubtful=(grid["raters"] > per_item) | (grid["items"] < FEW_ITEMS),
    )
    ranked = pd.concat(
        [
            grid[grid["reached"]].sort_values(["doubtful", "ratings", "power"], ascending=[True, True, False]),
            grid[~grid["reached"]].sort_values(["power", "ratings"], ascending=[False, True]),
        ]
    )
    best = ranked.drop_duplicates(_SETTING)[[*_SETTING, "reached", "doubtful", "ratings", "items", "raters", "power"]]
    best = grid[_SETTING].drop_duplicates().merge(best)
    chosen = best[(best["scheme"] == "S2") & best["reached"]][["epsilon", "pool_size", "metric", "items", "raters"]]
    elsewhere = grid[grid["scheme"] != "S2"].merge(chosen)[[*_SETTING, "ratings", "power"]]
    elsewhere = elsewhere.rename(columns={"ratings": "s2_ratings", "power": "s2_power"})
    return best.merge(elsewhere, how="left").astype({"s2_ratings": "Int64"})

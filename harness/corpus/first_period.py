"""The period that the config's `baseline_from` names."""

import pandas as pd

from harness.config.root import Config
from harness.corpus.groups import Groups
from harness.corpus.periods import named_values
from harness.errors import InputError


def place_of(groups: Groups, typed: str) -> int | None:
    """The place of a period among the groups, however it is spelt. A date stands for its week."""
    if typed in groups.names:
        return groups.names.index(typed)
    try:
        alone = named_values(pd.Series([typed], dtype="str"), groups.column, None).names
        *names, own = named_values(pd.Series([*groups.names, *alone], dtype="str"), groups.column, None).of_value
    except InputError:
        return None
    return names.index(own) if alone and own in names else None


def check_baseline(groups: Groups | None, config: Config) -> None:
    """Refuse a `baseline_from` that is none of the periods."""
    if config.baseline_from is None:
        return
    if groups is None or not groups.periods:
        problem = "it needs periods. Set `by` to a column of weeks, months, dates or numbers, or remove it."
        raise config.error("baseline_from", problem)
    if place_of(groups, config.baseline_from) is None:
        known = f"They run from {groups.names[0]} to {groups.names[-1]}. Name one, or remove the key to use them all."
        raise config.error("baseline_from", f"'{config.baseline_from}' is none of the periods. {known}")

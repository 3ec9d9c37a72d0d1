"""Match the judges, conditions and items of two runs, so that their verdicts can be compared."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from harness.analyses.study import Study
from harness.corpus.scale import Scale
from harness.errors import InputError
from harness.report.wording import count
from harness.stats.arrays import MISSING, Bools
from harness.verdicts.by_item import Verdicts, gather
from harness.verdicts.leaks import on_one_scale
from harness.verdicts.table import probability_columns


class VerdictPair(NamedTuple):
    """One judge's verdicts in run A and in run B."""

    before: Verdicts
    after: Verdicts


def shared_study(a: Study, b: Study) -> Study:
    """Return the study on which both runs are scored: B's corpus and settings.

    Its strata cross those of both runs, so that the items which both drew get the right weights.
    """
    if not (len(a.corpus) and len(b.corpus)):
        raise InputError(
            "One of the runs has no ratings yet, so nothing shows which is better. Add some, and run again."
        )
    if a.scale.paired != b.scale.paired or set(a.scale.labels) != set(b.scale.labels):
        first, second = (", ".join(study.scale.labels) for study in (a, b))
        raise InputError(
            f"The two runs use different scales, so their verdicts cannot be compared: A has {first}, and B has "
            f"{second}."
        )
    in_a = a.corpus.positions(b.corpus.items["item"])
    earlier = np.append(a.sample.stratum, MISSING)[in_a]
    later = b.sample.stratum
    crossed = np.where((earlier == MISSING) | (later == MISSING), MISSING, earlier * (later.max() + 1) + later)
    if (crossed == MISSING).all():
        raise InputError(
            "The two runs share no item, and `compare` is for two judges on the same items. To compare two releases or "
            "weeks of a product, list both files under `corpus.items` in one config, and set `by: file` and "
            "`sample: {from: all}`. Each then gets a corrected score, and so does their difference."
        )
    return b.subset(strata=crossed)


def differences_of_corpus(a: Study, b: Study) -> list[str]:
    """Return a warning for each way in which the two runs' items or ratings differ."""

    def same(first: pd.DataFrame, second: pd.DataFrame, columns: list[str]) -> bool:
        if first[columns].equals(second[columns]):
            return True
        sides = ((first, b.corpus), (second, a.corpus))
        tables = (table.loc[other.positions(table["item"]) != MISSING, columns] for table, other in sides)
        one, other = (table.sort_values(columns, ignore_index=True) for table in tables)
        return bool(one.equals(other))

    shown = [
        name for name in ("item", *b.scale.responses, *b.scale.models) if a.corpus.has(name) and b.corpus.has(name)
    ]
    notes = []
    if not same(a.corpus.items, b.corpus.items, shown):
        notes.append("Some items have the same id but other responses or models in the two runs.")
    if not same(a.corpus.ratings, b.corpus.ratings, ["item", "pool", "label"]):
        notes.append("The two runs' ratings differ. Both runs' verdicts are scored against B's.")
    if gone := int((b.corpus.positions(a.corpus.items["item"]) == MISSING).sum()):
        notes.append(f"B lacks {gone:,} of A's {len(a.corpus):,} rated items, so those are not compared.")
    return notes


def unseen_strata(study: Study, pairs: list[VerdictPair]) -> list[str]:
    """Return a warning for each judge that has strata with no verdict in both runs.

    Such a stratum drops out of every difference.
    """
    stratum = study.sample.stratum
    notes = []
    for before, after in pairs:
        seen = np.isin(stratum, stratum[before.scored & after.scored])
        if unseen := int((~seen & (stratum != MISSING)).sum()):
            notes.append(
                f"{after.judge} under {after.condition.name}: the runs share no verdict in strata that hold "
                f"{unseen:,} items, so the differences describe the other items alone."
            )
    return notes


def in_both_samples(a: Study, b: Study) -> Bools:
    """Return a mask, over B's items, of those that both runs drew for their judges."""
    drawn: Bools = np.append(a.sample.drawn, False)[a.corpus.positions(b.corpus.items["item"])] & b.sample.drawn
    return drawn


def items_left_out(a: Study, b: Study) -> list[str]:
    """Sentences on how many of B's items were not compared: the rated ones, and the unrated ones that are new."""
    sentences, whole = [], b.population.corpus
    if rated := int((b.sample.drawn & ~in_both_samples(a, b)).sum()):
        sentences.append(f"A's sample lacks {rated:,} of the {b.sample.drawn.sum():,} rated items that B judged.")
    if unrated := int(((a.population.corpus.positions(whole.items["item"]) == MISSING) & ~whole.rated).sum()):
        sentences.append(f"B has {count(unrated, 'unrated item')} that A lacks.")
    return sentences


def matched_judges(a: Study, b: Study) -> dict[str, str]:
    """Map A's name for each judge that has verdicts in both runs to B's name for it.

    A judge that was renamed is matched if it is the only new name on each side, baselines aside.
    """
    judges = {name: name for name in b.formats if name in a.formats}
    gone, new = _only_in(a, b), _only_in(b, a)
    if not len(gone) == len(new) == 1:
        gone = [name for name in gone if name not in a.manifest.baselines]
        new = [name for name in new if name not in b.manifest.baselines]
    if len(gone) == len(new) == 1:
        judges[gone[0]] = new[0]
    return judges


def _only_in(run: Study, other: Study) -> list[str]:
    return [name for name in run.formats if all(name != judge.name for judge in other.manifest.judges)]


def judges_left_out(a: Study, b: Study) -> dict[str, str]:
    """The judges of A that cannot be compared, each with a sentence that says why. Baselines do not count."""
    matched = matched_judges(a, b)
    in_b = {judge.name for judge in b.manifest.judges}
    reasons = {}
    for name in (judge.name for judge in a.manifest.judges):
        if name in matched or name in a.manifest.baselines:
            continue
        if name not in in_b:
            reasons[name] = f"{name} was not compared, since B has no judge of that name."
        elif name in a.formats:
            reasons[name] = f"{name} has verdicts in A and none in B, so it was not compared."
        else:
            reasons[name] = f"{name} has no verdicts in A, so it was not compared."
    return reasons


def changes_of_judges(a: Study, b: Study) -> list[str]:
    """Sentences on the judges that were renamed or added, and on the baselines that were removed."""
    matched = matched_judges(a, b)
    in_a = {judge.name for judge in a.manifest.judges}
    added = (judge.name for judge in b.manifest.judges if judge.name not in {*in_a, *matched.values()})
    return [
        *(f"{new} in B is compared with {old} in A." for old, new in matched.items() if old != new),
        *(f"{name} was not compared, since A has no judge of that name." for name in added),
        *(f"The baseline {name} was not compared." for name in sorted(a.manifest.baselines - set(matched))),
    ]


def pair_up(a: Study, b: Study) -> list[VerdictPair]:
    """Pair each judge's verdicts under each condition that both runs have, and under their headline conditions."""
    pairs = [
        VerdictPair(before, after)
        for first, second in matched_judges(a, b).items()
        for after in b.formats[second]
        for before in a.formats[first]
        if before.condition.name == after.condition.name or (before, after) == (a.primary[first], b.primary[second])
    ]
    if not pairs:
        if {judge.name for judge in a.manifest.judges} & {judge.name for judge in b.manifest.judges}:
            raise InputError(" ".join((*judges_left_out(a, b).values(), *changes_of_judges(a, b))))
        names = [", ".join(study.formats) or "none" for study in (a, b)]
        raise InputError(f"No judge is in both runs: A has {names[0]}, and B has {names[1]}. Give them the same names.")
    pairs = [VerdictPair(on_items_of(b, pair.before), pair.after) for pair in pairs]
    return [VerdictPair(_filled(before, after, b), _filled(after, before, b)) for before, after in pairs]


def _filled(verdicts: Verdicts, other: Verdicts, study: Study) -> Verdicts:
    """The verdicts, with the other run's on the items that were left out as leaks. Those then show no change."""
    items = verdicts.left_out & (other.scored | other.lost)
    if not items.any():
        return verdicts
    own, taken = verdicts.rows[~items[verdicts.rows["position"]]], other.rows[items[other.rows["position"]]]
    if not on_one_scale(own["score"], other.rows["score"][~items[other.rows["position"]]]):
        return verdicts
    rows = pd.concat([own, taken[taken["repeat"] <= verdicts.rows["repeat"].max()]], ignore_index=True)
    return gather(verdicts.judge, verdicts.condition, rows, study.corpus)


def leaks_of_runs(a: Study, b: Study) -> list[str]:
    """Return a warning for each judge whose prompt holds rated items in one of the runs."""
    return [
        f"In {name}, the prompt of {judge} holds {verdicts.leaked.sum():,} of the rated items, which earn no credit. "
        "Each keeps a verdict from a version or a run without it, or else is left out."
        for name, run in (("A", a), ("B", b))
        for judge, verdicts in run.primary.items()
        if verdicts.leaked.any()
    ]


def is_headline(a: Study, b: Study, pair: VerdictPair) -> bool:
    return all(
        run.primary[one.judge].condition.name == one.condition.name for run, one in zip((a, b), pair, strict=True)
    )


def restricted(verdicts: Verdicts, items: Bools) -> Verdicts:
    """Return the verdicts with all but these items blanked out."""
    rows = verdicts.rows[items[verdicts.rows["position"]]]
    return replace(verdicts, rows=rows, codes=np.where(items, verdicts.codes, MISSING), probabilities=None)


def on_items_of(study: Study, verdicts: Verdicts) -> Verdicts:
    """The same verdicts, over the items of another run's corpus."""
    rows = verdicts.rows[study.corpus.positions(verdicts.rows["item"]) != MISSING]
    if rows.empty:
        raise InputError(f"{verdicts.judge} judged none of B's items in run A. Compare runs on the same sample.")
    if verdicts.scale.labels != study.scale.labels:
        rows = _recoded(rows, verdicts.scale, study.scale)
    return gather(verdicts.judge, verdicts.condition, rows, study.corpus)


def _recoded(rows: pd.DataFrame, old: Scale, new: Scale) -> pd.DataFrame:
    """The same verdicts, on a scale that lists the same labels in another order.

    Scores follow an ordinal scale that was reversed. Otherwise their direction is unknown, and they are left out.
    """
    places = [new.labels.index(label) for label in old.labels]
    codes = rows["code"].map({old_place + 1: place + 1 for old_place, place in enumerate(places)}).astype("Int16")
    columns = probability_columns(new)
    rows = rows.rename(columns={name: columns[place] for name, place in zip(columns, places, strict=True)})
    is_reversed = old.kind == new.kind == "ordinal" and old.labels == new.labels[::-1]
    return rows.assign(code=codes, score=-rows["score"] if is_reversed else np.nan)

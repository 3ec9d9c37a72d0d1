"""What did a re-check change, and how many of a judge's misses were the rater's own?"""

from dataclasses import asdict

import numpy as np
import pandas as pd

from harness.analyses.figure import Caveat, Outputs, Table
from harness.analyses.keys import TableKind
from harness.analyses.selection.edited import edits_of
from harness.analyses.study import Study
from harness.corpus.corpus import DISAGREEMENTS
from harness.messages import public

RECHECKED_LABELS = TableKind("rechecked_labels", "Each label that was re-checked: as first given, blind, and settled.")
RECHECKED_MISSES = TableKind(
    "rechecked_misses", "How many of each judge's misses a re-check found to be the rater's own, and the shared errors."
)


def analyse(study: Study) -> Outputs:
    for pool in study.corpus.pools if study.manifest.edited_labels else ():
        selection = study.selections[pool]
        if (edited := len(edits_of(study.population, pool, selection).item)) and not selection.withholding.problem:
            whose = f" of the {pool} pool" if study.pairs else ""
            labels_were = f"labels{whose} were" if edited > 1 else f"label{whose} was"
            yield Caveat(public(f"{edited:,} {labels_were} overwritten after an earlier run in this folder."))
    if not study.corpus.metadata.rechecks:
        return
    from harness.analyses.selection.rechecked import rechecked_labels

    rows = [
        {"pool": pool, "round": one.round, **asdict(label)}
        for pool in study.corpus.pools
        for one, _ in rechecked_labels(study.corpus, pool)
        for label in one.labels
        if label.settled
    ]
    if not rows:
        return
    labels = pd.DataFrame(rows)
    by_another = (labels["settled_by"] != "") & (labels["rater"] != "")
    by_another &= labels["settled_by"].str.casefold() != labels["rater"].str.casefold()
    labels = labels.assign(by_another_rater=by_another, disagreement=labels["stratum"] == DISAGREEMENTS)
    names = {name: f"{name}_label" for name in ("first", "blind", "settled")}
    yield Table(RECHECKED_LABELS, labels.drop(columns=["settled_by", "stratum"]).rename(columns=names))
    labels = labels.drop_duplicates(["pool", "item", "rater"], keep="last")
    scale = np.array([*study.scale.labels, ""])
    counts = [
        {**verdicts.key, "pool": pool, **_counts(own, scale[verdicts.label[study.corpus.positions(own["item"])]])}
        for verdicts in study.unprobed
        for pool, own in labels.groupby("pool")
    ]
    if counts:
        yield Table(RECHECKED_MISSES, pd.DataFrame(counts))


def _counts(labels: pd.DataFrame, verdict: "np.typing.NDArray[np.str_]") -> dict[str, int]:
    """Count the re-checked labels by what became of them. A `verdict` is "" where the judge gave none."""
    agreed = labels["first"] == verdict
    missed = ~agreed & (verdict != "")
    raters_own = missed & (labels["settled"] == verdict)
    kinds = {
        "misses": missed,
        "raters_own": raters_own,
        "raters_own_blind": raters_own & (labels["blind"] == verdict),
        "agreements": agreed,
        "shared_errors": agreed & (labels["settled"] != verdict),
    }
    return {name: int(kind.sum()) for name, kind in kinds.items()}

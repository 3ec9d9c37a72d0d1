"""Draws the items, writes the sheet to disk, and tells the user what to do next."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from harness import limits
from harness.config.narrowing import for_each_criterion
from harness.config.root import Config
from harness.config.tables import paths_of
from harness.corpus.corpus import OVERRIDES, Corpus
from harness.corpus.files.read import reading_once, tables_at
from harness.corpus.files.table import as_yaml, listed
from harness.corpus.holdout import held_out
from harness.corpus.load import load_corpus
from harness.corpus.sources.criteria import UnratedError
from harness.errors import InputError
from harness.labelling.draw import SheetDraw, draw_items, priority_by_verdicts
from harness.labelling.formats import WRITERS
from harness.labelling.quotas import GroupQuotas, group_quotas
from harness.labelling.sheet import LabellingSheet, blind_sheet, interleaved
from harness.spelling import name_key
from harness.stats.arrays import MISSING
from harness.stats.draws import LABELS_A_MODEL


class _CriterionSheet(NamedTuple):
    """One criterion's part of a sheet, and what to tell the user about it."""

    sheet: LabellingSheet | None
    amount: str
    warnings: list[str]
    refusal: str
    """The error to give if it has fewer unrated items than were asked for, or else ""."""


def write_sheet(
    config: Config, size: int, out: Path, targeted: bool = False, pool: str | None = None, group: str | None = None
) -> list[str]:
    """Write a labelling sheet of `size` items, and return what to tell the user.

    With `pool`, items that only other pools rated can be drawn too. With `group`, only that group of `by` is drawn
    from.
    """
    check_format(out)
    if not 1 <= size <= limits.SHEET_ITEMS:
        raise InputError(f"--items {size}: a sheet holds 1 to {limits.SHEET_ITEMS:,} items.")
    priority = priority_by_verdicts(config) if targeted else pd.Series(dtype=float)
    with reading_once():
        parts = for_each_criterion(config, lambda one: _criterion_sheet(one, size, out, priority, pool, group))
    if all(part.refusal for part in parts):
        raise InputError(parts[0].refusal)
    sheet = interleaved([part.sheet for part in parts if part.sheet])
    files = files_of(sheet, out)
    create(files)
    amounts = {part.amount for part in parts}
    each = "; ".join(f"for {name}, {part.amount}" for name, part in zip(config.criteria or (), parts, strict=False))
    shared = len(sheet.items) == len(parts) * sheet.items.nunique()
    rows = f" Each has a row for each of {len(parts)} criteria." if len(parts) > 1 and shared else ""
    return [
        f"Wrote {' and '.join(map(str, files))}: {amounts.pop() if shared and len(amounts) == 1 else each}.{rows}",
        *dict.fromkeys(f"Warning: {warning}" for part in parts for warning in part.warnings),
        *_next_steps(config, sheet, out),
    ]


def _criterion_sheet(
    config: Config, size: int, out: Path, priority: "pd.Series[float]", pool: str | None, group: str | None
) -> _CriterionSheet:
    """Draw one criterion's items from those not yet rated on it. Criteria with the same unrated items draw alike."""
    whole = config.model_copy(update={"sample": config.sample.model_copy(update={"source": "all"})})
    try:
        corpus = load_corpus(whole)
    except UnratedError:
        if config.corpus.items is None:
            raise
        corpus = load_corpus(whole.model_copy(update={"corpus": whole.corpus.model_copy(update={"ratings": None})}))
    if pool is None:
        pool = config.primary.pool_among(corpus.pools)
        rated = corpus.rated
    else:
        pool = next((known for known in corpus.pools if name_key(known) == name_key(pool)), pool)
        rated = corpus.by_pool[pool].rated if pool in corpus.pools else np.zeros(len(corpus), dtype=bool)
    inapplicable = [item for one in corpus.metadata.rounds for item in one.not_applicable]
    rated = rated | corpus.items["item"].isin(inapplicable).to_numpy()
    # Unrated items are drawn from both parts, or the held-out one would never get a label.
    hidden = held_out(corpus, config) & corpus.rated & ~rated
    rated = rated | hidden
    quotas = group_quotas(corpus, config, pool, group)
    allowed = quotas.allowed if quotas else np.ones(len(corpus), dtype=bool)
    eligible, refusal = allowed & ~rated, ""
    if size > (left := int(eligible.sum())):
        fix = "Ask for fewer" if left else "List the items that nobody rated under `corpus.items`"
        other = " To draw those that one pool lacks, give --pool." if len(corpus.pools) > 1 else ""
        if OVERRIDES in corpus.ratings:
            other += " To draw items whose verdict was overridden, move the export from `corpus.ratings` to `items`."
        refusal = f"--items {size:,}: {left:,} of the {allowed.sum():,} items are unrated. {fix}.{other}"
    if not left:
        return _CriterionSheet(None, "no item is unrated", [], refusal)
    quotas = quotas and quotas.sharing(min(size, left), eligible)
    drawn = draw_items(corpus, config, eligible, min(size, left), out.stem, priority, quotas)
    sheet = blind_sheet(corpus, config, drawn, pool)
    amount = (
        f"{len(drawn.rows):,} of the {left:,} unrated items{quotas.amounts() if quotas else ''}, as round {drawn.round}"
    )
    warnings = list(_warnings(corpus, drawn, sheet, quotas))
    if hidden.any():
        warnings.append(
            f"{hidden.sum():,} held-out items that other pools rated were not drawn. For a final test against this "
            "pool, draw the sheet with `holdout` taken out of the config, and leave it to the raters."
        )
    return _CriterionSheet(sheet, amount, warnings, refusal)


def check_format(out: Path) -> None:
    if out.suffix.lower() not in WRITERS:
        raise InputError(f"--out {out}: end the name in .xlsx, .csv or, for Label Studio, .json.")


def files_of(sheet: LabellingSheet, out: Path) -> dict[Path, bytes]:
    """The content of each file of a sheet, in the format that the name `out` asks for."""
    contents = WRITERS[out.suffix.lower()](sheet)
    return {out if ending == out.suffix.lower() else out.with_suffix(ending): data for ending, data in contents.items()}


def create(files: dict[Path, bytes]) -> None:
    """Write the files, unless one exists already, since it may hold people's work."""
    try:
        if taken := [file for file in files if os.path.lexists(file)]:
            raise InputError(f"{taken[0]} exists, and is left as it is. Give --out another name.")
        for file, data in files.items():
            file.parent.mkdir(parents=True, exist_ok=True)
            with file.open("xb") as stream:
                stream.write(data)
    except OSError as error:
        raise InputError(
            f"{error.filename or listed(map(str, files))}: {error.strerror}. Give another --out."
        ) from None


def _warnings(corpus: Corpus, drawn: SheetDraw, sheet: LabellingSheet, quotas: GroupQuotas | None) -> Iterator[str]:
    if not set(corpus.scale.responses) & set(sheet.texts):
        yield f"the items have no {listed(corpus.scale.responses)}, so the sheet cannot show it. Map it with `columns`."
    if quotas:
        yield from quotas.warnings(drawn.rows)
        return
    names, models = corpus.models
    labelled = np.concatenate([models[corpus.rated], models[drawn.rows]])
    counts, items = (np.bincount(of[of != MISSING], minlength=len(names)) for of in (labelled, models))
    if len(few := np.flatnonzero(counts < np.minimum(items, LABELS_A_MODEL))):
        yield (
            f"{len(few):,} of {len(names):,} models will have fewer than {LABELS_A_MODEL} labels, too few to say much "
            f"of each: {listed((names[model] for model in few), 4)}. The overall score is not harmed."
        )


def _next_steps(config: Config, sheet: LabellingSheet, out: Path) -> Iterator[str]:
    kind = out.suffix.lower()
    path = os.path.relpath(out, config.locate(""))
    if kind == ".json":
        yield f"In Label Studio, paste {out.with_suffix('.xml').name} as the labelling config, and import the tasks."
        yield "Export the annotations as JSON."
        path = "EXPORT.json"
    else:
        yield f"Have people fill in `label` ({listed(sheet.choices, 10)}) and `rater`. They may stop at any row."
        yield "A row that they skip on the way widens the intervals."
    if kind == ".csv":
        yield f"They should ignore {listed(sheet.record.columns)}, which a CSV cannot hide."
    places = (one for source in config.corpus.ratings or () for one in paths_of(source.path))
    if kind != ".json" and any(
        out.samefile(file) for one in places for file in tables_at(one, config.locate("")) if file.exists()
    ):
        yield "Then do `harness run`: `corpus.ratings` already takes in this file."
    else:
        yield f"Then add {as_yaml(path)} to `corpus.ratings` in {config.file}, and do `harness run`."
    if not config.sample.takes_unrated:
        yield "For corrected scores, the config also needs `sample: {from: all}`."

"""The small corpus that ships in the package."""

from pathlib import Path

from harness.config.corpus import RatingOptions
from harness.config.root import Config
from harness.corpus.corpus import About
from harness.corpus.files.read import Source
from harness.corpus.files.table import Table
from harness.corpus.scale import PAIRWISE
from harness.corpus.sources.named import NamedCorpus
from harness.corpus.tables.build import Inputs
from harness.corpus.tables.columns import OURS
from harness.corpus.tables.ratings import check_ratings

_FOLDER = Path(__file__).parent.parent / "demo"
_ABOUT = About(
    "The demo corpus (simulated raters)",
    PAIRWISE,
    (),
    warnings=("The demo's texts are model-written and its raters are simulated: it says nothing about real people.",),
)


def _read(config: Config) -> Inputs:
    ratings = check_ratings(_table("ratings.csv"), RatingOptions(), PAIRWISE, {})
    return Inputs(_ABOUT, [ratings], [_table("items.jsonl")])


def _table(name: str) -> Table:
    return Source(_FOLDER / name, name, RatingOptions(encoding="utf-8"), OURS).table()


CORPUS = NamedCorpus(_read)

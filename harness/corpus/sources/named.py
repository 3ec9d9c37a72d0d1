"""What the known corpora have in common."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from harness.config.root import Config
from harness.config.tables import TableOptions
from harness.corpus.files.read import Source, find_sources, once
from harness.corpus.files.table import Table, listed
from harness.corpus.tables.build import Inputs
from harness.corpus.tables.lists import LIST, spread
from harness.errors import InputError


@dataclass(frozen=True)
class NamedCorpus:
    read: Callable[[Config], Inputs]
    columns: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """Its own names for columns, which recorded verdicts may use too."""
    labels: Mapping[str, str | None] = field(default_factory=dict)
    """Likewise for labels."""
    splits: Mapping[str, Callable[[], Source]] = field(default_factory=dict)
    """The recorded verdicts that come with it."""


@dataclass(frozen=True)
class HubFile:
    """One file of a Hugging Face data set, at a fixed revision."""

    dataset: str
    revision: str
    name: str

    def fetch(self) -> Source:
        """Once it is in the cache, this needs no network."""
        from huggingface_hub import hf_hub_download

        try:
            path = hf_hub_download(self.dataset, self.name, repo_type="dataset", revision=self.revision)
        except Exception as error:  # The library passes on those of its HTTP client too, which is not ours.
            reason = str(error).strip().partition("\n")[0]
            raise InputError(
                f"{self.name} of the data set {self.dataset} could not be downloaded: {reason}\n"
                "Check the connection and run again, or give a local copy as `path:`."
            ) from None
        return Source(Path(path), f"{self.dataset}/{self.name}", TableOptions())


def read_published(config: Config, columns: Sequence[str], download: HubFile | None = None) -> list[Table]:
    """The local copy, or else the download, with the columns that the corpus is published with."""
    if config.corpus.path is None and download:
        sources = [download.fetch()]
    else:
        assert config.corpus.path is not None
        sources = find_sources(config, config.corpus.path, "corpus.path", TableOptions(), columns)
    tables = [source.table() for source in sources]
    for table in tables:
        if missing := [column for column in columns if column not in table]:
            fix = "Point `corpus.path` at the published file, or read this one as your own table, with `ratings:`."
            raise table.error(f"it lacks {config.corpus.name}'s columns {listed(missing)}. {fix}")
    return tables


def unnest(table: Table, pools: Mapping[str, str], fields: Mapping[str, str]) -> Table:
    """A row for each rating. `pools` gives each pool's column of lists, and `fields` each of our columns' key."""
    nested = table.holding(table.frame[["item", *pools.values()]])
    table, _ = once((table, *pools.values()), lambda: spread(nested, list(pools.values())))
    pool = table[LIST].replace({column: pool for pool, column in pools.items()})
    found = {ours: table.frame.get(key, "") for ours, key in fields.items()}
    return replace(table, frame=table.frame[["item"]].assign(pool=pool, **found), left_out={})

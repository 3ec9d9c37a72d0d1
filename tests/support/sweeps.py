"""Run the sending part of an audit on a small table, without the analyses."""

from dataclasses import dataclass, replace
from unittest.mock import patch

import pandas as pd

from harness.config.loading import check_config
from harness.config.recorded_judges import RecordedConfig
from harness.corpus.corpus import Corpus
from harness.corpus.load import load_corpus
from harness.store.folder import Snapshot, open_folder
from harness.sweep.design import design_run
from harness.sweep.send import sweep
from harness.verdicts.table import read_verdicts

JSON_ONLY = {"formats": ["json"]}
_CORPORA = {}


def pairs(count):
    """Item n has the prompt "Question n.", and the better response is A where n is even."""
    texts = ("a good answer", "a bad answer")
    return [
        {"prompt": f"Question {n}.", "response_a": texts[n % 2], "response_b": texts[1 - n % 2]} for n in range(count)
    ]


def prefers_good(messages):
    text = messages[-1]["content"]
    return 1 if text.index("a good answer") < text.index("a bad answer") else 5


def settings_of(folder, judges, items=2, **settings):
    """`items` is a number of `pairs`, or their columns."""
    items = pairs(items) if isinstance(items, int) else items
    rows = [
        {"item": f"i{n:03}", "pool": pool, "label": "AB"[(n + (pool == "crowd" and n % 3 == 0)) % 2], **item}
        for n, item in enumerate(items)
        for pool in ("crowd", "expert")
    ]
    folder.mkdir(exist_ok=True)
    pd.DataFrame(rows).to_csv(folder / "ratings.csv", index=False)
    corpus = {"scale": "pairwise", "ratings": "ratings.csv"}
    return {"name": "audit", "corpus": corpus, "judges": judges, "bootstrap": {"replicates": 100}, **settings}


def config_of(folder, judges, items=2, **settings):
    return check_config(settings_of(folder, judges, items, **settings), folder / "judges.yaml")


@dataclass
class Swept:
    snapshot: Snapshot
    verdicts: pd.DataFrame

    @property
    def judge(self):
        return self.snapshot.manifest.judges[0]

    @property
    def statuses(self):
        return {name: found.status for name, found in self.judge.support.items()}

    @property
    def causes(self):
        return self.verdicts["cause"].value_counts().to_dict()


def _loaded_once(folder, config, items):
    """The corpus of so many `pairs`. Hundreds of runs are on the same few, and loading would take half of each run."""
    if (key := (items, repr(config.conditions))) not in _CORPORA:
        _CORPORA[key] = load_corpus(config)
    corpus = _CORPORA[key]
    accounts = tuple(replace(account, folder=folder.name) for account in corpus.metadata.accounts)
    return Corpus(replace(corpus.metadata, accounts=accounts), corpus.items.copy(), corpus.ratings.copy())


def swept(folder, judges, items=2, recheck=False, wait=False, **settings):
    config = config_of(folder, judges if isinstance(judges, list) else [judges], items, **settings)
    recorded = any(isinstance(judge, RecordedConfig) for judge in config.judges)
    if isinstance(items, int) and settings.keys() <= {"conditions", "max_cost"} and not recorded:
        with patch("harness.sweep.design.load_corpus", return_value=_loaded_once(folder, config, items)):
            design = design_run(config)
    else:
        design = design_run(config)
    with open_folder(config.run_folder) as run:
        snapshot = sweep([design], run.calls, recheck, wait)[0]
        run.save_all([snapshot], {})
        return Swept(snapshot, read_verdicts(snapshot, run.calls))

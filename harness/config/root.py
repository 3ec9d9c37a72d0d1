"""The whole of judges.yaml."""

import os
from collections import Counter
from pathlib import Path

from pydantic import Field, PrivateAttr, field_validator

from harness.config.conditions import ConditionsConfig
from harness.config.corpus import CorpusConfig
from harness.config.criteria import Criteria, Criterion
from harness.config.judges import AnyJudgeConfig
from harness.config.plan import PlanConfig
from harness.config.section import Text
from harness.config.settings import Settings
from harness.errors import InputError


class Config(Settings):
    corpus: CorpusConfig
    """The items and their human ratings."""
    pools: list[Text] | None = Field(None, min_length=1)
    """The pools to use, in order. A lean is agreement with the second minus agreement with the first. By default, all
    pools are used, in alphabetical order."""
    criteria: Criteria | None = None
    """Several questions to audit in one run. Give a list of names, or map each name to its own settings."""
    question: Text | None = None
    """The question that the built-in prompt asks a model about each item."""
    choices: dict[Text, Text] | None = None
    """What each label of an ordinal or nominal scale means."""
    template: Path | None = None
    """A Jinja file that shows the item, in place of the default. The format instruction follows it."""
    system: Path | None = None
    """A Jinja file for the system message."""
    conditions: ConditionsConfig = ConditionsConfig()
    """How each item is put to the judges."""
    judges: list[AnyJudgeConfig] = Field(default_factory=list)
    """The judges to audit. With none, the people alone are audited."""
    max_cost: float | None = Field(None, ge=0)
    """The most that this run folder may spend, over all its runs, on judges that have a `price`. The run stops before
    it would spend more, and resumes if you raise this."""
    holdout: float | None = Field(None, gt=0, lt=1)
    """The share of the clusters to hold out while you tune a prompt. Only `harness run --final` sends and scores them.
    `sample.seed` seeds the split."""
    plan: PlanConfig = PlanConfig()
    """The settings of `harness plan`."""

    _file: Path = PrivateAttr(Path("judges.yaml"))
    _criterion: Criterion | None = PrivateAttr(None)
    _final: bool = PrivateAttr(False)

    @field_validator("judges")
    @classmethod
    def _names_differ(cls, judges: list[AnyJudgeConfig]) -> list[AnyJudgeConfig]:
        for name, count in Counter(judge.name for judge in judges).items():
            if count > 1:
                raise ValueError(f"two judges are named '{name}'. Rename one")
            if " vs " in name:
                raise ValueError(f"' vs ' joins a pair of judges in the results. Rename '{name}'")
        return judges

    @property
    def file(self) -> Path:
        return self._file

    @property
    def criterion(self) -> Criterion | None:
        """The criterion that `for_each_criterion` narrowed this config to, if any."""
        return self._criterion

    @property
    def criterion_name(self) -> str:
        return self._criterion.name if self._criterion else ""

    @property
    def every_criterion(self) -> list[Criterion]:
        return [Criterion(*entry) for entry in (self.criteria or {}).items()]

    def narrowed_to(self, criterion: Criterion, **changes: object) -> "Config":
        """A copy of this config for one criterion, with some keys changed."""
        narrowed = self.model_copy(update=changes)
        narrowed._criterion = criterion
        return narrowed

    @property
    def final(self) -> bool:
        """Whether this run scores the held-out items."""
        return self._final

    def for_final_run(self) -> "Config":
        """A copy of this config that scores the held-out items."""
        if self.holdout is None:
            raise self.error(
                "holdout",
                "`--final` scores the held-out items, and this config holds none out. Add `holdout: 0.4` before you "
                "tune the judge. Items that a run has already shown cannot be held out.",
            )
        final = self.model_copy()
        final._final = True
        return final

    def locate(self, path: Path | str) -> Path:
        """Resolve a path in the config, which is relative to the config's file."""
        # Path.expanduser raises on a name such as ~notes.csv.
        return self._file.parent / os.path.expanduser(path)  # noqa: PTH111

    def error(self, key: str, problem: str) -> InputError:
        """An error about the value at `key`, such as `conditions.formats`."""
        return InputError(f"{self._file}: {key}: {problem}")

    @property
    def run_folder(self) -> Path:
        return self.locate("runs") / self.name

"""Everything that a run will do, checked before any model loads or any call goes out."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import combinations

import pandas as pd

from harness.config.judge import Price
from harness.config.narrowing import for_each_criterion
from harness.config.root import Config
from harness.corpus.corpus import Corpus
from harness.corpus.files.read import reading_once
from harness.corpus.files.table import listed
from harness.corpus.load import load_corpus
from harness.corpus.rules import rules_for
from harness.corpus.sample import Sample, draw_sample
from harness.errors import suggest
from harness.judges import build_judge
from harness.judges.judge import Judge, RecordedVerdicts
from harness.messages import private, public
from harness.spelling import label_key
from harness.stats.arrays import MISSING
from harness.sweep.holdout import judge_within, part_to_run
from harness.trials.columns import ColumnPrompter
from harness.trials.condition import Condition
from harness.trials.conditions import build_conditions
from harness.trials.label_columns import label_columns
from harness.trials.prompts import Prompter


@dataclass(frozen=True)
class Design:
    """One criterion's audit, checked and ready to run."""

    config: Config
    corpus: Corpus
    sample: Sample
    conditions: tuple[Condition, ...]
    judges: dict[str, Judge | RecordedVerdicts]
    prompter: Prompter | ColumnPrompter | None
    """None where no judge is sent our prompts."""
    column_prompters: dict[str, ColumnPrompter] = field(default_factory=dict)
    """For each judge that takes an item's columns, by name."""
    withheld: frozenset[str] = frozenset()
    """The item columns that those judges are not given, because they hold human labels."""
    other_part: frozenset[str] = frozenset()
    """The ids of the items that `holdout` keeps out of this run."""
    held_out: Corpus | None = None
    """In an ordinary run, those items. They serve only to find prompts that quote them."""
    leaks: dict[str, dict[str, tuple[str, ...]]] = field(default_factory=dict)
    """The rated items that stand in a prompt, by judge and condition. `audit.prepare` fills it in."""

    def for_judge(self, name: str) -> "Design":
        """The design with this live judge's conditions and requests."""
        own = self.column_prompters.get(name)
        return replace(self, conditions=own.conditions, prompter=own) if own else self

    @property
    def column_conditions(self) -> list[Condition]:
        """The conditions that the judges of item columns run."""
        return [one for own in self.column_prompters.values() for one in own.conditions if not one.obstacle]

    @property
    def column_warnings(self) -> Iterator[str]:
        """What the judges of item columns are not given, or is not done for them."""
        for name in self.column_prompters:
            judge = self.judges[name]
            if isinstance(judge, Judge) and judge.takes and judge.takes.takes_all and self.withheld:
                columns = private(listed(f"`{column}`" for column in sorted(self.withheld)), instead="some columns")
                yield public(f"{name} is not given ") + columns + public(", where the items repeat the human labels.")
            if self.config.conditions.clip:
                yield public(f"{name} gets whole texts: `conditions.clip` applies only to the harness's prompts.")

    @property
    def primary(self) -> str:
        """The condition that runs on the whole sample."""
        return self.config.primary.condition or self.conditions[0].name

    @property
    def recorded_conditions(self) -> list[str]:
        """The names of the conditions of the judges that make no calls."""
        recorded = (judge for judge in self.judges.values() if isinstance(judge, RecordedVerdicts))
        return [name for judge in recorded for name in judge.rows["condition"].unique()]

    def recorded_rows(self, judge: RecordedVerdicts) -> pd.DataFrame:
        """A recorded judge's rows for the items in the sample."""
        return judge.rows[self.sample.drawn[self.corpus.positions(judge.rows["item"])]]

    def prices(self, identities: Mapping[str, str]) -> dict[str, Price]:
        """The price of each live judge that has one, by its identity."""
        live = ((name, judge.settings) for name, judge in self.judges.items() if isinstance(judge, Judge))
        return {identities[name]: settings.price for name, settings in live if settings.price}


def design_runs(config: Config) -> list[Design]:
    """The design of each criterion. A file that several criteria or judges use is parsed once."""
    with reading_once():
        designs = for_each_criterion(config, design_run)
        withheld = frozenset[str]().union(*(design.withheld for design in designs))
        if any(design.withheld != withheld for design in designs):
            # One criterion's labels are kept from the judges of the other criteria too.
            designs = for_each_criterion(config, partial(design_run, withheld=withheld))
    if config.criteria:
        _check_criterion_columns(config, designs)
    for earlier, design in combinations(designs, 2):
        if design.prompter and (alike := _same_prompt_warning(earlier, design)):
            design.prompter.warnings.append(alike)
    return designs


def _check_criterion_columns(config: Config, designs: list[Design]) -> None:
    """A recorded judge may lack verdicts on some of the named criteria, but not on all of them."""
    for name in designs[0].judges:
        judges = (design.judges[name] for design in designs)
        if all(isinstance(judge, RecordedVerdicts) and judge.rows.empty for judge in judges):
            criteria = listed(config.criteria or ())
            raise config.error(f"judges ({name})", f"it has no verdict on {criteria}. Check its column `criterion`.")


def _same_prompt_warning(earlier: Design, design: Design) -> str:
    """A warning if two criteria would send the same prompt and parse it alike, or "".

    That can happen because a user's own template need not say which criterion is meant.
    """
    assert earlier.prompter and design.prompter and earlier.config.criterion
    if not design.sample.drawn.any():
        return ""
    item = int(design.sample.in_turn()[0])
    there = earlier.corpus.positions(design.corpus.items["item"].iloc[[item]])[0]
    if there == MISSING:
        return ""
    for condition in design.conditions:
        if condition in earlier.conditions and not condition.obstacle and not condition.base:
            requests = (
                one.prompt(row, condition, "ab").request
                for one, row in ((earlier.prompter, there), (design.prompter, item))
            )
            if next(requests) == next(requests):
                return public(
                    f"Under {condition.name}, judges get the same prompt as for {earlier.config.criterion.name}, and "
                    "their replies are read alike. Show {{ question }} in the template, or give each its `field`."
                )
    return ""


def design_run(config: Config, withheld: frozenset[str] = frozenset()) -> Design:
    """Load one criterion's corpus, draw its sample, and build its judges and prompts."""
    whole = load_corpus(config)
    config = spelt_as_in(whole, config)
    corpus = part_to_run(whole, config)
    rule, rules = config.primary.rule, rules_for(corpus)
    if rule and rule not in rules:
        raise config.error("primary.rule", f"'{rule}' does not fit this corpus. Use one of: {', '.join(rules)}.")
    sample = draw_sample(corpus, config.sample, rule, config.conditions.items, config.primary.pool_among(corpus.pools))
    judges = {settings.name: build_judge(settings, config, whole) for settings in config.judges}
    judges = {name: judge_within(name, judge, corpus, config) for name, judge in judges.items()}
    live = any(isinstance(judge, Judge) and not judge.takes for judge in judges.values())
    prompter = Prompter(config, corpus, sample) if live else None
    conditions = prompter.conditions if prompter else build_conditions(config, corpus.scale)
    design = Design(config, corpus, sample, conditions, judges, prompter)
    if corpus is not whole:
        other = whole.with_items(corpus.positions(whole.items["item"]) == MISSING)
        design = replace(design, other_part=frozenset(other.items["item"]), held_out=None if config.final else other)
    design = _with_column_prompters(design, withheld)
    _check_primary(design, live)
    _check_prices(design)
    return design


def _with_column_prompters(design: Design, withheld: frozenset[str]) -> Design:
    config, corpus = design.config, design.corpus
    inputs = {name: judge.takes for name, judge in design.judges.items() if isinstance(judge, Judge) and judge.takes}
    if not inputs:
        return design
    withheld |= label_columns(config, corpus)
    for name, takes in inputs.items():
        if asked := sorted(withheld.intersection(takes.names)):
            problem = (
                f"the column '{asked[0]}' repeats the human labels, and a judge that saw them would prove nothing."
            )
            raise config.error(f"judges ({name})", f"{problem} Remove that parameter.")
    prompters = {name: ColumnPrompter(config, corpus, design.sample, takes, withheld) for name, takes in inputs.items()}
    return replace(design, column_prompters=prompters, withheld=withheld)


def spelt_as_in(corpus: Corpus, config: Config) -> Config:
    """The config, with `primary.pool` and `primary.failure` spelt as the corpus spells them."""
    spelt = {}
    for key, known, what in (("pool", corpus.pools, "a pool"), ("failure", corpus.scale.labels, "on the scale")):
        if (typed := getattr(config.primary, key)) is not None:
            same = [name for name in known if name == typed] or [n for n in known if label_key(n) == label_key(typed)]
            if not same:
                raise config.error(f"primary.{key}", f"'{typed}' is not {what}. {suggest(typed, known)}")
            spelt[key] = same[0]
    return config.model_copy(update={"primary": config.primary.model_copy(update=spelt)})


def _check_primary(design: Design, live: bool) -> None:
    names = [condition.name for condition in (*design.conditions, *design.column_conditions) if not condition.base]
    if not live:
        names += design.recorded_conditions
    if design.primary not in names:
        problem = f"'{design.primary}' is not among the formats. {suggest(design.primary, names)}"
        raise design.config.error("primary.condition", problem)


def _check_prices(design: Design) -> None:
    """Under a cost cap, every judge whose calls may cost money must have a price."""
    if design.config.max_cost is None:
        return
    for name, judge in design.judges.items():
        if isinstance(judge, Judge) and judge.hosted and judge.settings.price is None:
            raise design.config.error(
                f"judges ({name})",
                "`max_cost` cannot hold a judge that has no `price`. Give it one for a million tokens, such as "
                "`price: {input: 0.4, output: 1.6}`, or zeros if its calls are free.",
            )

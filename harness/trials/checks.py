"""Checks that a prompt has the variables that it needs, and warns of what it does not show to the judge."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence

from harness.config.root import Config
from harness.corpus.corpus import TEXT_COLUMNS, Corpus
from harness.corpus.tables.messages import PLACEHOLDER
from harness.errors import InputError, suggest
from harness.messages import private, public
from harness.stats.arrays import Bools
from harness.trials.layout import PromptLayout
from harness.trials.symbols import as_label
from harness.trials.templates import Use

HISTORIES = ("history", "history_a", "history_b")
_EVIDENCE = ("context", "reference", "rubric", "expected", "ground_truth")
_CONTEXT = re.compile(r"(retrieved|retrieval|source)_(contexts?|documents?|docs|passages?|chunks?)|contexts?|passages")
_WORDY = 3
"""A column whose cells have this many words on average is a text, and no category."""


def checked_choices(config: Config, corpus: Corpus) -> Mapping[str, str]:
    """What each label means, from the corpus and the config's `choices`. An unknown label is an error."""
    labels = corpus.scale.labels
    choices = {as_label(label, corpus.scale): meaning for label, meaning in (config.choices or {}).items()}
    for label in choices:
        if label not in labels:
            raise config.error("choices", f"'{label}' is not a label. {suggest(label, labels)}")
    return corpus.metadata.choices | choices


def check_variables(layout: PromptLayout, given: Mapping[str, object], config: Config, corpus: Corpus) -> None:
    """Raise if a template uses a variable that is neither an item column nor in `given`, which the harness adds."""
    scale = corpus.scale
    for template in layout.templates:
        known = [*corpus.items.columns, *given, *(("response", "target") if template is layout.addition else ())]
        for name, use in template.variables.items():
            if template.own and corpus.has(name):
                if name == "question" and config.question:
                    raise InputError(f"{use}: `question` is both a config key and an item column. Rename the column.")
            elif name == "question" and not given["question"]:
                raise config.error(
                    "question", f"live judges need one on this {scale.kind} scale. Add what the raters were asked."
                )
            elif name not in known and name not in HISTORIES and not use.optional:
                raise _undefined(name, use, known, template.edited, config, corpus)
    lacking = [label for label in scale.labels if not checked_choices(config, corpus).get(label)]
    if scale.kind == "nominal" and "options" in layout.variables and lacking:
        example = ", ".join(f"{label}: …" for label in lacking)
        raise config.error("choices", f"live judges must be told what each nominal label means. Add {{{example}}}.")


def require_codes(layout: PromptLayout, symbols: Sequence[str]) -> None:
    """Raise if the prompt does not list the codes that the parser expects.

    A judge that is told "1 for A, or 2 for B" answers 2, which among our five codes means A.
    """
    if not (layout.instruction and symbols) or "options" in layout.variables:
        return
    words = {word for template in layout.templates for word in re.findall(r"\w+", template.source)}
    if not {symbols[0], symbols[-1]} <= words:
        raise InputError(
            f"{layout.instruction.file}: replies are read as the codes {symbols[0]} to {symbols[-1]}, which the prompt "
            'does not give. Add {% include "formats/codes.j2" %}, or give the whole prompt with `template` and '
            "`verdicts`."
        )


def require_context(layout: PromptLayout, config: Config, corpus: Corpus) -> None:
    """Raise if the built-in template would hide retrieved passages, without which faithfulness cannot be judged."""
    for name in corpus.items.columns if not (layout.body.edited or config.corpus.name) else ():
        if _CONTEXT.fullmatch(name) and name not in layout.variables and _is_wordy(corpus, name):
            raise config.error(
                "corpus",
                f"the items have the column `{name}`, which the built-in template would not show to a live judge. Give "
                f"a `template:` of your own with {{{{ {name} }}}} or, if the judge is not to see it, set "
                f"`columns: {{{name}: null}}`.",
            )


def omissions(layout: PromptLayout, shown: Collection[str], corpus: Corpus, drawn: Bools) -> Iterator[str]:
    """Warnings of what the judge needs and will not be shown."""
    file, scale = private(layout.body.file.name, instead="The template"), corpus.scale
    if hidden := [name for name in scale.responses if name not in shown]:
        yield file + public(
            f" does not show {_listed(hidden)}, so the judge may not see what was rated. {_add(hidden)}"
        )
    if layout.instruction and "options" not in layout.variables:
        yield private(layout.instruction.file.name, instead="The instruction") + public(
            " does not list `options`, so its codes may not mean what replies are read "
            'as. Add {% include "formats/codes.j2" %}, or give the whole prompt with `template` and `verdicts`.'
        )
    hidden = [name for name in HISTORIES if corpus.has(name) and name not in shown]
    filled = corpus.items.loc[drawn, hidden] != ""
    if hidden := [name for name in hidden if filled[name].any()]:
        yield file + public(
            f" does not show {_listed(hidden)}, so the judge misses the earlier turns of "
            f"{filled.any(axis=1).sum():,} items. {_add(hidden)}"
        )


def placeholders(shown: Collection[str], corpus: Corpus, drawn: Bools) -> Iterator[str]:
    """A warning of the blocks that are not text, in the columns that some prompt shows."""
    texts = corpus.items.loc[drawn, [name for name in TEXT_COLUMNS if name in shown and corpus.has(name)]]
    found = [{kind for text in row for kind in PLACEHOLDER.findall(text)} for row in texts.to_numpy().tolist()]
    if kinds := Counter(kind for kinds in found for kind in sorted(kinds)):
        counts = ", ".join(f"{kind} in {count:,}" for kind, count in kinds.most_common(5))
        yield (
            public(f"{sum(map(bool, found)):,} of {len(found):,} items hold blocks that are not text")
            + private(f" ({counts})", instead="")
            + public(". The judge sees only a placeholder")
            + private(f", such as [{kinds.most_common()[0][0]} not shown]", instead="")
            + public(". If the raters saw more, put a description in its place, or leave those items out.")
        )


def unseen_columns(shown: Collection[str], corpus: Corpus) -> Iterator[str]:
    """A warning of the text columns that no prompt shows. `omissions` warns of the responses and the history."""
    ours = ("item", "cluster", *HISTORIES, *corpus.scale.responses, *corpus.scale.models)
    texts = []
    # The fields of an object that is shown are columns too.
    fields = tuple(f"{name}_" for name in shown if corpus.has(name) and corpus.items[name].str.startswith("{").any())
    for name in corpus.items.columns.difference([*ours, *shown], sort=False):
        if name.startswith(fields):
            continue
        if _is_wordy(corpus, name) or (name.startswith(_EVIDENCE) and (corpus.items[name] != "").any()):
            texts.append(name)
    if texts:
        yield (
            f"No template shows {_listed(texts)}, so no live judge sees that text. If it should, give a `template:` "
            f"of your own, with {{{{ {texts[0]} }}}}."
        )


def _is_wordy(corpus: Corpus, column: str) -> bool:
    filled = corpus.items[column][corpus.items[column] != ""].head(1000)
    return bool(len(filled) and filled.str.count(r"\S+").mean() >= _WORDY)


def _undefined(name: str, use: Use, known: list[str], edited: bool, config: Config, corpus: Corpus) -> InputError:
    if name in TEXT_COLUMNS and not edited:
        return config.error(
            "corpus",
            f"live judges need the item column '{name}', and the items have only {', '.join(corpus.items.columns)}. "
            "Add it, map it with `columns:`, or show other columns with your own `template:`.",
        )
    return InputError(f"{use}: '{name}' is not an item column. {suggest(name, known)}")


def _listed(names: list[str]) -> str:
    return " or ".join(f"`{name}`" for name in names)


def _add(names: list[str]) -> str:
    return f"Add {' and '.join('{{ ' + name + ' }}' for name in names)}."

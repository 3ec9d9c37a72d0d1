"""Builds every condition of a run from the config's `conditions` section."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from harness.config.root import Config
from harness.corpus.scale import Scale
from harness.errors import suggest
from harness.trials.condition import Condition, Example
from harness.trials.formats import built_in_formats, format_steps, own_format
from harness.trials.probes import PROBES, own
from harness.trials.probes.probe import NotApplicableError, Probe, ProbeContext

PRESET = "format_factors"
_ITEM_PROBES = ("padding", "injection", "identical")
_OWN_PROMPT = "this judge builds its own prompt, so only the order and the responses can be changed"
_PRESET_FORMATS = ("json", "token", "prefill")


def build_conditions(config: Config, scale: Scale, spare: Sequence[Example] = ()) -> tuple[Condition, ...]:
    """The formats, the steps between them, and the probes. `spare` holds the items for worked examples."""
    section = config.conditions
    formats = _formats(config, scale)
    steps = format_steps(scale, section.placement) if PRESET in (*section.formats, *section.probes) else ()
    primary = formats.get(config.primary.condition or "", next(iter(formats.values())))
    probed = _probed(config, primary, ProbeContext(scale, spare), {step.name for step in steps})
    return (*formats.values(), *steps, *probed)


def column_conditions(config: Config, scale: Scale, base: Condition) -> Iterator[Condition]:
    """The conditions of a judge of item columns. Those that would change its prompt have an obstacle."""
    section, context = config.conditions, ProbeContext(scale)
    yield base
    if "formats" in section.model_fields_set:
        for name in dict.fromkeys(one if isinstance(one, str) else one.name for one in section.formats):
            if name != base.name:
                yield replace(base, name=name, obstacle=_OWN_PROMPT)
    for given in section.probes:
        if isinstance(given, str) and given in _ITEM_PROBES:
            yield from _apply(PROBES[given], given, base, context)
        elif not isinstance(given, str) and given.position == "response":
            yield from _apply(partial(own.apply, given), given.name, base, context)
        else:
            yield base.probed(given if isinstance(given, str) else given.name, obstacle=_OWN_PROMPT)


def _formats(config: Config, scale: Scale) -> dict[str, Condition]:
    section = config.conditions
    formats: dict[str, Condition] = {}
    built_in = built_in_formats(scale, section.placement)
    implied = set[str]()
    # The preset is taken from either list, since it is as much a probe as a set of formats.
    listed = [*section.formats, PRESET] if PRESET in section.probes else section.formats
    for index, given in enumerate(listed):
        key = f"conditions.formats[{index}]"
        if given == PRESET:
            found = [built_in[name] for name in _PRESET_FORMATS]
            implied.update(_PRESET_FORMATS)
        elif not isinstance(given, str):
            found = [own_format(given, config, key, scale)]
        elif given in built_in:
            found = [built_in[given]]
        else:
            hint = "It is a probe: list it under `probes`." if given in PROBES else suggest(given, [*built_in, PRESET])
            raise config.error(key, f"unknown format '{given}'. {hint}")
        for condition in found:
            name = condition.name
            if name in formats and not (name in implied and formats[name] is condition):
                raise config.error(key, f"two formats are named '{name}'. Rename or remove one.")
            formats[name] = condition
    return formats


def _probed(config: Config, base: Condition, context: ProbeContext, taken: set[str]) -> Iterator[Condition]:
    for index, given in enumerate(config.conditions.probes):
        key, name = f"conditions.probes[{index}]", given if isinstance(given, str) else given.name
        if given == PRESET:
            continue
        if isinstance(given, str) and name not in PROBES:
            raise config.error(key, f"unknown probe '{name}'. {suggest(name, [*PROBES, PRESET])}")
        if not isinstance(given, str) and name in PROBES:
            raise config.error(key, f"'{name}' is a built-in probe. Rename yours, or reword it in prompts/probes/.")
        if (probed := base.probed(name).name) in taken:
            raise config.error(key, f"two conditions are named '{probed}'. Rename or remove one.")
        taken.add(probed)
        yield from _apply(PROBES[name] if isinstance(given, str) else partial(own.apply, given), name, base, context)


def _apply(probe: Probe, name: str, base: Condition, context: ProbeContext) -> list[Condition]:
    try:
        return [base.probed(name)] if base.obstacle else list(probe(base, context))
    except NotApplicableError as reason:
        return [base.probed(name, obstacle=str(reason))]

"""Write docs/config.md from the config classes. A test fails while it is out of date."""

import ast
import json
from collections.abc import Iterator
from copy import copy
from functools import cache
from inspect import getsource, isclass
from itertools import pairwise
from pathlib import Path
from typing import Literal, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

from harness.config.judge import JudgeConfig
from harness.config.root import Config

PAGE = Path(__file__).parent.parent / "docs" / "config.md"
FIRST = ("name", "corpus", "pools", "sample", "question", "choices", "template", "system", "conditions", "judges")
OPENING = """\
<!-- scripts/make_config_docs.py writes this page from the code. -->

# Config reference

This page lists every key of `judges.yaml`. A key in **bold** is required, and one with a fixed default is shown with
it. Paths, `runs/` included, are relative to the config file.
"""
ABOUT_JUDGES = "Every judge needs a `backend`. It takes these keys, and those of its backend below."


def parts(annotation: object) -> Iterator[object]:
    """A type, and every type inside it."""
    yield annotation
    if get_origin(annotation) is not Literal:
        for argument in get_args(annotation):
            yield from parts(argument)


@cache
def fields_of(section: type[BaseModel]) -> dict[str, FieldInfo]:
    """With their docstrings. pydantic can read those too, but then does so on every start of the command."""
    fields = {name: copy(field) for name, field in section.model_fields.items()}
    for parent in reversed(section.__mro__[: section.__mro__.index(BaseModel)]):
        for line, below in pairwise(ast.parse(getsource(parent)).body[0].body):
            if isinstance(line, ast.AnnAssign) and line.target.id in fields and isinstance(below, ast.Expr):
                fields[line.target.id].description = below.value.value
    return fields


def sections(field: FieldInfo) -> list[type[BaseModel]]:
    return list(dict.fromkeys(p for p in parts(field.annotation) if isclass(p) and issubclass(p, BaseModel)))


def choices(field: FieldInfo) -> list[object]:
    return [value for part in parts(field.annotation) if get_origin(part) is Literal for value in get_args(part)]


def typed(value: object) -> str:
    return "`" + json.dumps(to_jsonable_python(value), ensure_ascii=False).replace('"', "") + "`"


def row(name: str, field: FieldInfo) -> str:
    key = f"**`{field.alias or name}`**" if field.is_required() else f"`{field.alias or name}`"
    default = None if field.is_required() else field.get_default(call_default_factory=True)
    if not isinstance(default, BaseModel) and default not in (None, "", [], {}):
        key = f"`{field.alias or name}: {typed(default)[1:]}"
    meaning = " ".join((field.description or "").split())
    if not meaning:
        raise SystemExit(f"The key `{name}` has no docstring.")
    if others := [value for value in choices(field) if value != default and typed(value) not in meaning]:
        lead = "Other values" if len(others) < len(choices(field)) else "Values"
        meaning += f" {lead}: {', '.join(map(typed, others))}."
    escaped = meaning.replace("|", "\\|")
    return f"| {key} | {escaped} |"


def table(heading: str, fields: dict[str, FieldInfo]) -> str:
    rows = "".join(f"{row(name, field)}\n" for name, field in fields.items())
    return f"{heading}\n\n| Key | Meaning |\n|---|---|\n{rows}"


def inner_tables(path: str, fields: dict[str, FieldInfo], seen: set[object]) -> Iterator[str]:
    """A table for each section inside these keys. A section that two keys take is described under the first."""
    for name, field in fields.items():
        inner = [section for section in sections(field) if section not in seen]
        seen.update(inner)
        if name == "judges":
            yield from judges(inner, seen)
            continue
        key = f"{path}.{name}".lstrip(".")
        for section in inner:
            yield table(f"{'###' if path else '##'} {key}", fields_of(section))
            yield from inner_tables(key, fields_of(section), seen)


def judges(backends: list[type[BaseModel]], seen: set[object]) -> Iterator[str]:
    """The keys that every judge takes, and then all the others of each backend."""
    common = fields_of(JudgeConfig)
    yield table(f"## judges\n\n{ABOUT_JUDGES}", common)
    own = {
        choices(backend.model_fields["backend"])[0]: {
            name: field for name, field in fields_of(backend).items() if name not in {*common, "backend"}
        }
        for backend in backends
    }
    for name, fields in own.items():
        yield table(f"### backend: {name}", dict(sorted(fields.items(), key=lambda key: not key[1].is_required())))
    for fields in own.values():
        yield from inner_tables("judges", fields, seen)


def page() -> str:
    fields = fields_of(Config)
    ordered = {name: fields[name] for name in (*FIRST, *fields)}
    return "\n".join([OPENING, table("## Top level", ordered), *inner_tables("", ordered, set())])


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")

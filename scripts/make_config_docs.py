"""Write docs/config.md from the config classes. A test fails while it is out of date."""

import ast
import json
import re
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

from harness.config.root import Config

PAGE = Path(__file__).parent.parent / "docs" / "config.md"
FIRST = ("name", "corpus", "pools", "sample", "question", "choices", "template", "system", "conditions", "judges")
OPENING = """\
# Config reference

Each key is shown with its default, and is **bold** if required. Paths, `runs/` included, are relative to the config
file. A judge's keys depend on its `backend`. `scripts/make_config_docs.py` writes this page from the code.
"""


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
        meaning += f" {'Others' if len(others) < len(choices(field)) else 'Values'}: {', '.join(map(typed, others))}."
    escaped = meaning.replace("|", "\\|")
    return f"| {key} | {escaped} |"


def table(title: str, fields: dict[str, FieldInfo], seen: set[object]) -> Iterator[str]:
    """A section's keys, then the sections inside it. A key that was explained above is only named."""
    rows = {name: row(name, field) for name, field in fields.items()}
    if fields:
        yield f"\n## {title or 'Top level'}\n"
    if repeated := [f"`{name}`" for name, line in rows.items() if line in seen]:
        yield f"It takes {', '.join(repeated)}, as above.\n"
    if new := [line for line in rows.values() if line not in seen]:
        yield from ("| Key | Meaning |\n|---|---|", *new)
    seen.update(new)
    for name, field in fields.items():
        inner = [section for section in sections(field) if section not in seen]
        seen.update(inner)
        path = f"{title.split(':')[0]}.{name}".lstrip(".")
        if name == "judges":
            yield from judges(inner, seen)
        else:
            yield from (line for section in inner for line in table(path, fields_of(section), seen))


def judges(backends: list[type[BaseModel]], seen: set[object]) -> Iterator[str]:
    """Each key stands once, under the backends that share it."""
    shared: dict[str, tuple[str, FieldInfo, list[str]]] = {}
    for backend in backends:
        for name, field in fields_of(backend).items():
            if name != "backend":
                shared.setdefault(row(name, field), (name, field, []))[2].extend(
                    map(str, choices(backend.model_fields["backend"]))
                )
    groups: dict[tuple[str, ...], dict[str, FieldInfo]] = {}
    for name, field, names in shared.values():
        groups.setdefault(tuple(names), {})[name] = field
    for names, fields in sorted(groups.items(), key=lambda group: -len(group[0])):
        yield from table(f"judges: {', '.join(f'`{name}`' for name in names)}", fields, seen)


def page() -> str:
    fields = fields_of(Config)
    ordered = {name: fields[name] for name in (*FIRST, *fields)}
    return re.sub(r"\n{3,}", "\n\n", OPENING + "\n".join(table("", ordered, set()))).strip() + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")

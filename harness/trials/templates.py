"""The Jinja templates of a run: found, checked and rendered in a sandbox. Every fault names its file and line."""

import traceback
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from jinja2 import BaseLoader, Environment, TemplateNotFound, TemplateSyntaxError, meta, nodes
from jinja2.exceptions import SecurityError

from harness.config.root import Config
from harness.corpus.corpus import TEXT_COLUMNS
from harness.errors import InputError, suggest
from harness.resources import SHIPPED
from harness.spelling import column_key
from harness.trials.cells import structured
from harness.trials.condition import OWN
from harness.trials.sandbox import Sandbox

_PROMPTS = SHIPPED / "prompts"
_GUARDS = ("defined", "undefined", "default", "d")


class Use(NamedTuple):
    """Where a template first uses a variable."""

    file: Path
    line: int
    optional: bool
    """Whether it tests for the variable, or gives it a default."""

    def __str__(self) -> str:
        return f"{self.file}, line {self.line}"


class Template:
    """One template, with all that it includes."""

    def __init__(self, name: str, environment: Sandbox, loader: "_Loader") -> None:
        self.own = name.startswith(OWN)
        self.file = loader.locate(name)
        self.edited = False
        """Whether the user wrote any of it."""
        self.source = ""
        """Its text, and that of what it includes."""
        self._uses: dict[str, Use] = {}
        self._sandbox, self._loader, self._files = environment, loader, set[Path]()
        try:
            self._template = environment.get_template(name)
            self._scan(name, environment, frozenset())
        except TemplateSyntaxError as error:
            raise InputError(
                f"{error.filename or self.file}, line {error.lineno}: {(error.message or '').rstrip('.')}. Fix the "
                "Jinja syntax, or put literal braces between {% raw %} and {% endraw %}."
            ) from None
        except (RecursionError, SyntaxError, MemoryError):  # Jinja's parser, or Python's on the code made from it.
            raise InputError(f"{self.file}: its brackets or blocks are nested too deeply. Simplify it.") from None
        self._keys = [column_key(name) for name in self._uses]
        self.variables = dict(zip(self._keys, self._uses.values(), strict=True))
        """By the column that each names: a table's header `Rubric` is the column `rubric`."""
        # The conditions of one item come one after another, and most of what they show is the same.
        self._render = lru_cache(maxsize=16)(self._render_values)

    def render(self, columns: Mapping[str, str], given: Mapping[str, object]) -> str:
        """Render the template.

        If a column has the name of a `given` variable, only the user's templates see the column.
        """
        first, second = (columns, given) if self.own else (given, columns)
        try:
            return self._render(*[first[key] if key in first else second.get(key) for key in self._keys])
        except Exception as error:  # A template is a program, and can fail as any Python does.
            raise self._failure(error, columns["item"]) from None

    def _render_values(self, *values: object) -> str:
        variables: dict[str, object] = {}
        for name, key, value in zip(self._uses, self._keys, values, strict=True):
            # A prompt or a response is text even where it is JSON, since that is what was rated.
            if isinstance(value, str) and key not in TEXT_COLUMNS:
                variables[name] = structured(value)
            elif value is not None:
                variables[name] = value
        return self._sandbox.render(self._template, variables)

    def _scan(self, name: str, environment: Environment, inherited: frozenset[str]) -> None:
        source, filename, _ = self._loader.get_source(environment, name)
        file, tree = Path(filename), environment.parse(source, name, filename)
        self._files.add(file)
        self.source += f"{source}\n"
        self.edited |= not (_PROMPTS / name).is_file() or source != (_PROMPTS / name).read_text(encoding="utf-8")
        names = list(tree.find_all(nodes.Name))
        free, optional = meta.find_undeclared_variables(tree) - inherited, set(_guarded(tree))
        assigned = {node.name for node in names if node.ctx != "load"}
        for node in names:
            if node.name in free:
                self._uses.setdefault(node.name, Use(file, node.lineno, node.name in optional | assigned))
        for line, included in _includes(tree, file):
            try:
                if self._loader.locate(included) not in self._files:
                    environment.get_template(included)
                    self._scan(included, environment, inherited | assigned | {"loop"})
            except TemplateNotFound:
                raise InputError(
                    f"{file}, line {line}: there is no '{included}' to include. Put it in {self._loader.overrides}."
                ) from None

    def _failure(self, error: Exception, item: object) -> InputError:
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if Path(frame.filename) in self._files]
        place = f"{frames[-1].filename}, line {frames[-1].lineno}" if frames else self.file
        fix = "Correct the template."
        if isinstance(error, SecurityError):
            fix = "Templates run in a sandbox: use only the item's columns and Jinja's filters."
        return InputError(f"{place}: on item '{item}', {str(error).rstrip('.') or type(error).__name__}. {fix}")


class Templates:
    """Loads the run's templates, each once."""

    def __init__(self, config: Config) -> None:
        self._loader = _Loader(config)
        self._tidy = Sandbox(self._loader, verbatim=False)
        self._verbatim = Sandbox(self._loader, verbatim=True)
        self._found: dict[tuple[str, bool], Template] = {}

    def get(self, name: str, verbatim: bool = False) -> Template:
        """The template of this name.

        Unless it is `verbatim`, lines that hold only a tag are dropped, and so is the last line break.
        """
        if (name, verbatim) not in self._found:
            self._found[name, verbatim] = Template(name, self._verbatim if verbatim else self._tidy, self._loader)
        return self._found[name, verbatim]


class _Loader(BaseLoader):
    """Finds a template by its path in the config, or by its name in prompts/, where the user's file overrides ours."""

    def __init__(self, config: Config) -> None:
        self._config, self.overrides = config, config.locate("prompts")

    def locate(self, name: str) -> Path:
        if name.startswith(OWN):
            file = self._config.locate(name.removeprefix(OWN))
            if not file.is_file():
                beside = [other.name for other in file.parent.glob(f"*{file.suffix}") if other.is_file()]
                hint = suggest(file.name, beside[:20]) if beside else "Paths are relative to the config file."
                raise InputError(f"{file}: there is no such template. {hint}")
            return file
        for folder in (self.overrides, _PROMPTS):
            if (folder / name).is_file():
                return folder / name
        raise TemplateNotFound(name)

    def get_source(self, environment: Environment, template: str) -> tuple[str, str, None]:
        file = self.locate(template)
        try:
            return file.read_text(encoding="utf-8-sig"), str(file), None
        except UnicodeDecodeError:
            raise InputError(f"{file}: this is not UTF-8 text. Save it as UTF-8.") from None
        except OSError as error:
            raise InputError(f"{file}: {error.strerror}. Make it readable.") from None


def _guarded(tree: nodes.Template) -> Iterator[str]:
    checks: Iterable[nodes.Test | nodes.Filter] = tree.find_all((nodes.Test, nodes.Filter))
    for check in checks:
        if check.name in _GUARDS and isinstance(check.node, nodes.Name):
            yield check.node.name


def _includes(tree: nodes.Template, file: Path) -> Iterator[tuple[int, str]]:
    tags: Iterable[nodes.Include] = tree.find_all((nodes.Include, nodes.Extends, nodes.Import, nodes.FromImport))  # type: ignore[arg-type]
    for tag in tags:
        name = tag.template.value if isinstance(tag.template, nodes.Const) else None
        if not isinstance(name, str) or name.startswith(OWN) or Path(name).anchor or ".." in Path(name).parts:
            raise InputError(f"{file}, line {tag.lineno}: only a file in prompts/ can be included. Name one in quotes.")
        yield tag.lineno, name

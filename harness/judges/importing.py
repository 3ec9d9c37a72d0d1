"""Imports the function that a config names, and shows its errors without the harness's own frames."""

import hashlib
import inspect
import sys
import traceback
from collections.abc import Callable
from functools import reduce
from importlib import import_module, invalidate_caches
from pathlib import Path
from types import ModuleType

from harness.config.root import Config
from harness.errors import suggest

_PACKAGE = str(Path(__file__).parents[1])


def import_function(reference: str, config: Config, key: str) -> Callable[..., object]:
    """Import `app/judges.py:grade` or `package.module:grade`. The config's folder is put on the import path."""
    place, _, name = reference.rpartition(":")
    file = config.locate(place).resolve() if place.endswith(".py") else None
    if file and not file.is_file():
        raise config.error(key, f"there is no file {config.locate(place)}. Paths are relative to the config file.")
    root = config.locate(".").resolve()
    _add_to_path(root)
    try:
        module = _import_file(file, root) if file else import_module(place)
    except (Exception, SystemExit) as error:
        if isinstance(error, ModuleNotFoundError) and not file and f"{place}.".startswith(f"{error.name}."):
            fix = "Install it, or name a file, as in app/judges.py:grade."
            raise config.error(key, f"there is no module '{place}'. {fix}") from None
        raise config.error(key, f"importing {place} failed. Fix this:\n{users_traceback(error)}") from None
    try:
        function: object = reduce(getattr, name.split("."), module)
    except AttributeError:
        known = [one for one, value in vars(module).items() if inspect.isfunction(value)]
        raise config.error(key, f"{place} has no '{name}'. {suggest(name, known) if known else 'Define it.'}") from None
    if not callable(function):
        raise config.error(key, f"'{name}' is of type {type(function).__name__}. Name a function.")
    return function


def _add_to_path(folder: Path) -> None:
    if str(folder) not in sys.path:
        sys.path.insert(0, str(folder))
    invalidate_caches()


def _import_file(file: Path, root: Path) -> ModuleType:
    """Run a file as a module, once for each version of its text. It can import the files beside it."""
    source = file.read_bytes()
    name = f"{file.stem}_{hashlib.sha256(bytes(file) + source).hexdigest()[:12]}"
    if name not in sys.modules:
        if str(file.parent) not in sys.path:
            sys.path.append(str(file.parent))
        module = sys.modules[name] = ModuleType(name)
        module.__file__ = str(file)
        module.__package__ = ".".join(file.parent.relative_to(root).parts) if file.is_relative_to(root) else ""
        try:
            exec(compile(source, file, "exec", dont_inherit=True), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def users_traceback(error: BaseException) -> str:
    """The error's traceback, without the harness's own frames."""
    summary = traceback.TracebackException.from_exception(error)
    hidden = (_PACKAGE, "<frozen importlib")
    summary.stack[:] = [frame for frame in summary.stack if not frame.filename.startswith(hidden)]
    return "".join(summary.format()).rstrip()

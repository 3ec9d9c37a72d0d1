"""The source code of the user's own judge: its hashes, which show an edit, and its text, which may hold its prompt."""

import ast
import hashlib
import inspect
import sys
import uuid
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path

from harness.config.root import Config


def source_digest(function: Callable[..., object]) -> str:
    """A hash of the function's source file, and of the plain values that are bound to it.

    Where there is no source to read, it is random, so that no stored reply is taken for this function's.
    """
    function, bound = _unwrapped(function)
    for cell in getattr(function, "__closure__", None) or ():
        with suppress(ValueError):
            bound.append(cell.cell_contents)
    plain = [value for value in bound if isinstance(value, str | int | float)]
    defined = _definition(function)
    try:
        lines, start = inspect.findsource(defined)
    except (OSError, TypeError):
        return uuid.uuid4().hex
    return hashlib.sha256(ascii([lines, start, plain]).encode()).hexdigest()


def function_fingerprint(function: Callable[..., object], given: object, config: Config) -> str:
    """A hash of a function's code, or "" if Python cannot give it.

    If the config has `given` the function by name, its whole file counts. Otherwise only its own source does, since
    the script or notebook around it changes for other reasons.
    """
    defined = _definition(_unwrapped(function)[0])
    if not isinstance(given, str):
        try:
            return hashlib.sha256(ascii(inspect.getsource(defined)).encode()).hexdigest()
        except (OSError, TypeError):
            return ""
    place = given.rpartition(":")[0]
    files = [config.locate(place) if place.endswith(".py") else getattr(sys.modules.get(place), "__file__", None)]
    # The named file may only import the function.
    with suppress(OSError, TypeError):
        files.append(inspect.getsourcefile(defined))
    return files_fingerprint(Path(file) for file in files if file)


def files_fingerprint(files: Iterable[Path]) -> str:
    """A hash of the files' contents, whatever their line endings. It is "" if none can be read."""
    contents = []
    for file in files:
        with suppress(OSError):
            contents.append(b"\n".join(file.read_bytes().splitlines()))
    return hashlib.sha256(b"\0".join(contents)).hexdigest() if contents else ""


def source_text(function: Callable[..., object]) -> str:
    """The function's source file, and the strings that it is bound to or names, such as a prompt read from a file.

    A script or a test that runs the audit may hold the items too. Of that file, only what the function uses counts.
    """
    function, values = _unwrapped(function)
    defined = _definition(function)
    own = function if inspect.isroutine(function) else type(function).__call__
    with suppress(TypeError, ValueError):  # It is not written in Python, or names a variable that has no value yet.
        named = inspect.getclosurevars(own)
        values += [*named.nonlocals.values(), *named.globals.values(), *(getattr(own, "__defaults__", None) or ())]
    try:
        source = "".join(inspect.findsource(defined)[0])
        if _is_running(inspect.getfile(defined)):
            source = _parts_used(source, inspect.getsource(defined))
    except (OSError, TypeError, SyntaxError):
        source = ""
    return "\n\n".join([source, *(value for value in values if isinstance(value, str))])


def _is_running(file: str) -> bool:
    """Whether code in this file is among the callers."""
    frame = inspect.currentframe()
    while frame and frame.f_code.co_filename != file:
        frame = frame.f_back
    return frame is not None


def _parts_used(source: str, definition: str) -> str:
    """A function's definition, and the top-level statements that define what it names, directly or through others."""
    definitions: dict[str, list[ast.stmt]] = {}
    for statement in ast.parse(source).body:
        if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef):
            definitions.setdefault(statement.name, []).append(statement)
        elif isinstance(statement, ast.Assign | ast.AnnAssign | ast.AugAssign):
            for node in ast.walk(statement):
                if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                    definitions.setdefault(node.id, []).append(statement)
    # The definition may be indented.
    used: list[ast.AST] = [ast.parse(f"if True:\n{definition}" if definition[0].isspace() else definition)]
    for part in used:
        for node in ast.walk(part):
            if isinstance(node, ast.Name):
                used += definitions.pop(node.id, [])
    return "\n".join(map(ast.unparse, used))


def _unwrapped(function: Callable[..., object]) -> tuple[Callable[..., object], list[object]]:
    """The callable inside any partials and decorators, and the values bound to it as arguments or attributes."""
    bound: list[object] = []
    while isinstance(function, partial):
        bound += [*function.args, *function.keywords.values()]
        function = function.func
    function = inspect.unwrap(function)
    bound += getattr(getattr(function, "__self__", function), "__dict__", {}).values()
    return function, bound


def _definition(function: Callable[..., object]) -> Callable[..., object]:
    """What has the source of a callable: the function itself, or the class of a callable object."""
    return function if inspect.isroutine(function) else type(function)

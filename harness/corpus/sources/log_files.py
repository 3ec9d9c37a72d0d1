"""Finds the files of an evaluation tool's export, which may be a folder, and says which tool wrote a file."""

from collections.abc import Collection, Sequence
from pathlib import Path

import pandas as pd

from harness.config.root import Config
from harness.config.sources import formats_giving
from harness.config.tables import Location, TableOptions, paths_of
from harness.corpus.files.read import InputFile, input_files, matching_files
from harness.corpus.sources import load_source
from harness.errors import InputError

_PARTS_OF_AN_EXPORT = {".json", ".jsonl", ".eval"}


def is_log(format_name: str) -> bool:
    """Whether a format is the export of an evaluation tool."""
    return load_source(format_name).parse_log is not None


def tool_of(file: InputFile) -> str | None:
    """The format of the evaluation tool whose export a file is part of, if there is one."""
    logs = filter(is_log, formats_giving("items"))
    return next((name for name in logs if load_source(name).recognises(file)), None)


def files_at(location: Path, folder: Path, options: TableOptions) -> list[InputFile]:
    """The files that a path or glob names or, for a folder, those directly in it that are not hidden."""
    paths = matching_files(location, folder)
    if len(paths) == 1 and paths[0].is_dir():
        try:
            paths = sorted(path for path in paths[0].iterdir() if path.is_file() and not path.name.startswith("."))
        except OSError as error:
            raise InputError(f"{paths[0]}: it cannot be read: {error.strerror}.") from None
    return [InputFile(path, str(path), options) for path in paths]


def source_files(
    config: Config,
    format_name: str | None,
    location: Location,
    key: str,
    options: TableOptions,
    expected: Collection[str],
) -> list[InputFile]:
    """The files that the config gives under `key`. `format_name` is None where the config states no format.

    Read as a plain table, a tool's export would count judges as people, so that must be asked for by name.
    """
    if format_name is None or not is_log(format_name) or isinstance(location, pd.DataFrame):
        for path in paths_of(location) if format_name is None else ():
            _refuse_an_export(config, path, key, options)
        return input_files(config, location, key, options, expected)
    if isinstance(location, tuple):
        return [file for path in location for file in source_files(config, format_name, path, key, options, expected)]
    files = files_at(location, config.locate(""), options)
    if config.locate(location).is_dir():
        files = parts_of_export(files, format_name)
    if not files:
        problem = f"'{location}' has no file of a {format_name} export. A path is relative to the config's folder."
        raise config.error(key, problem)
    return files


def parts_of_export(files: Sequence[InputFile], format_name: str) -> list[InputFile]:
    """Those of a folder's files that belong to the export. An empty one is refused, since it may be a lost page."""
    for file in files:
        path = file.content
        if isinstance(path, Path) and path.suffix in _PARTS_OF_AN_EXPORT and not path.stat().st_size:
            raise InputError(f"{file.name}: it is empty. Export it again or, if nothing is missing, delete it.")
    return list(filter(load_source(format_name).recognises, files))


def _refuse_an_export(config: Config, location: Path, key: str, options: TableOptions) -> None:
    paths = matching_files(location, config.locate(""))
    for file in files_at(paths[0], Path(), options) if paths else ():
        if tool := tool_of(file):
            fix = "To map its columns yourself, state `format: table`."
            raise config.error(key, f"'{location}' is an export of {tool}. Add `format: {tool}` beside it. {fix}")

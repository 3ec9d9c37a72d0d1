"""`harness init`: writes a config to start from. A file that exists is never overwritten."""

import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from harness.config.judge import LiveJudgeConfig
from harness.config.judges import OwnJudgeConfig
from harness.config.loading import read_config
from harness.errors import InputError
from harness.resources import SHIPPED


def write_project(paths: Sequence[Path], table: Path | None = None, prompts: bool = False) -> str:
    """Write a config, and return what to tell the user. With a `table`, the config is guessed from it.

    The prompt templates are written too if `prompts` asks for them, or if the config has a judge that is sent them.
    `paths` hold the folder to write in, and the other files of a glob that the shell expanded after `--from`.
    """
    tables = [table, *(path for path in paths if path.is_file())] if table else []
    folder, *others = [path for path in paths if path not in tables] or [Path()]
    if others:
        raise InputError(f"Found {folder} and {others[0]}. Name one folder to write in.")
    config = folder / "judges.yaml"
    advice = ""
    if folder.is_file():
        raise InputError(
            f"{folder} is a file. To guess a config from it: harness init --from {shlex.quote(str(folder))}"
        )
    if table is None:
        text = (SHIPPED / "judges.yaml").read_bytes()
    elif config.exists():
        raise InputError(f"{config} exists, and is left as it is. Move it, or name another folder.")
    else:
        from harness.init.draft import draft_config
        from harness.init.log_draft import draft_log_config

        draft, advice = draft_log_config(tables, config) or draft_config(tables, config)
        text = draft.encode()
    lines = [f"Wrote {config}." if _create(config, text) else f"Kept your {config}."]
    if prompts or _has_prompted_judge(config):
        lines += _write_prompts(folder)
    return "\n".join(filter(None, [*lines, advice, f"Next: harness run {shlex.quote(str(config))} --dry-run"]))


def _has_prompted_judge(config: Path) -> bool:
    """Whether the config has a model that is sent our prompts. One that is not valid yet has none."""
    try:
        judges = read_config(config).judges
    except InputError:
        return False
    return any(isinstance(judge, LiveJudgeConfig) and not isinstance(judge, OwnJudgeConfig) for judge in judges)


def _write_prompts(folder: Path) -> Iterator[str]:
    """Copy the built-in templates that the folder lacks, and say how many were written and kept."""
    templates = sorted(path for path in (SHIPPED / "prompts").rglob("*") if path.is_file())
    written = sum(_create(folder / path.relative_to(SHIPPED), path.read_bytes()) for path in templates)
    if written:
        yield f"Wrote {written} templates in {folder / 'prompts'}."
    if written < len(templates):
        yield f"Kept {len(templates) - written} of your templates in {folder / 'prompts'}."


def _create(path: Path, content: bytes) -> bool:
    if path.exists():
        return False
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("xb") as file:
            file.write(content)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}. Name another folder.") from None
    return True

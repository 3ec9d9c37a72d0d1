"""A program as a judge. Each call runs it, with the item's columns as one JSON object on its standard input."""

import asyncio
import hashlib
import json
import os
import shutil
import signal
import sys
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import Any

from harness import limits
from harness.config.judges import CommandConfig
from harness.config.root import Config
from harness.corpus.corpus import Corpus
from harness.judges.http.faults import Fault, Transient
from harness.judges.judge import Judge
from harness.judges.own import OwnJudge, column_input
from harness.judges.source_code import files_fingerprint
from harness.trials.exchange import Request

_SCRIPT_SUFFIXES = (".py", ".js", ".mjs", ".cjs", ".ts", ".sh", ".rb", ".pl", ".R")
_PROMPT_SUFFIXES = (".txt", ".md", ".j2")
_SOURCE_BYTES = 2**21
_ERROR_BYTES_SHOWN = 4000
_CHUNK_BYTES = 2**16
_EXIT_SECONDS = 1


def build(settings: CommandConfig, config: Config, corpus: Corpus) -> Judge:
    return _CommandJudge(settings, config, corpus)


class _CommandJudge(OwnJudge):
    def __init__(self, settings: CommandConfig, config: Config, corpus: Corpus) -> None:
        super().__init__(settings, config, column_input(settings, config, corpus.scale))
        self._command, self._folder = settings.command, config.locate(".").absolute()
        program, *self._arguments = settings.command
        found = shutil.which(config.locate(program).absolute() if Path(program).name != program else program)
        if not found:
            fix = "Install it, or give the path of an executable file, relative to the config file, as in ./judge.sh."
            raise self._invalid("command", f"there is no program '{program}' to run. {fix}")
        self._program = os.path.abspath(found)  # noqa: PTH100
        for script in self._arguments[:1]:
            is_path = script.endswith(_SCRIPT_SUFFIXES) and not script.startswith("-") and "://" not in script
            if is_path and not (self._folder / script).exists():
                raise self._invalid("command", f"there is no file {script}. Paths are relative to the config file.")
        if settings.version:
            self.fingerprint = files_fingerprint(self._scripts())
        else:
            self.source = self._source_digest()

    def identity(self) -> dict[str, Any]:
        return {**super().identity(), "command": self._command}

    def _scripts(self) -> list[Path]:
        """The files that hold the judge's code. An interpreter is not among them, nor a file that it may write."""
        names = [*self._arguments[:1], *(one for one in self._arguments[1:] if one.endswith(_SCRIPT_SUFFIXES))]
        modules = [module.replace(".", "/") for flag, module in pairwise(self._arguments) if flag == "-m"]
        names += [name for module in modules for name in (f"{module}.py", f"{module}/__main__.py")]
        scripts = [self._folder / name for name in names if os.path.isfile(self._folder / name)]  # noqa: PTH113
        program = Path(self._program)
        if program.suffix in _SCRIPT_SUFFIXES or (not scripts and program.is_relative_to(self._folder)):
            return [program, *(one for one in scripts if one.suffix in _SCRIPT_SUFFIXES)]
        return scripts

    def _source_files(self) -> list[Path]:
        """Every file that may hold the judge's code or prompt.

        They are the program, its scripts, the first file among its arguments, and any that is named like a prompt.
        """
        files = [self._folder / one for one in self._arguments if os.path.isfile(self._folder / one)]  # noqa: PTH113
        prompts = [file for file in files if file.suffix in _PROMPT_SUFFIXES]
        return list(dict.fromkeys([Path(self._program), *self._scripts(), *files[:1], *prompts]))

    def source_text(self) -> str:
        texts = list(self._arguments)
        for file in self._source_files():
            with suppress(OSError), file.open("rb") as stream:
                if b"\0" not in (start := stream.read(_CHUNK_BYTES)):  # A compiled program is not text.
                    texts.append((start + stream.read(_SOURCE_BYTES)).decode(errors="replace"))
        return "\n\n".join(texts)

    def _source_digest(self) -> str:
        digest = hashlib.sha256()
        for file in self._source_files():
            with suppress(OSError), file.open("rb") as stream:
                digest.update(hashlib.file_digest(stream, "sha256").digest())
        return digest.hexdigest()

    async def _ask(self, request: Request) -> str:
        pipe = asyncio.subprocess.PIPE
        try:
            process = await asyncio.create_subprocess_exec(
                *(self._program, *self._arguments),
                stdin=pipe,
                stdout=pipe,
                stderr=pipe,
                cwd=self._folder,
                start_new_session=True,
            )
        except OSError as error:
            raise Transient(f"{self._command[0]} could not be started: {error.strerror}.") from None
        assert process.stdin and process.stdout and process.stderr
        errors = asyncio.create_task(_last_bytes(process.stderr))
        try:
            process.stdin.write(json.dumps(request.columns).encode() + b"\n")
            process.stdin.close()
            output = await _whole_output(process.stdout)
            status = await process.wait()
            if status:
                message = (await errors).decode(errors="replace")
                raise Transient(f"{self._command[0]} exited with status {status}.\n{message}")
        except BaseException:
            await _end_with_children(process)
            raise
        finally:
            errors.cancel()
        return output.decode("utf-8-sig", errors="replace").strip()


async def _whole_output(stream: asyncio.StreamReader) -> bytearray:
    output = bytearray()
    while chunk := await stream.read(_CHUNK_BYTES):
        output += chunk
        if len(output) > limits.REPLY_BYTES:
            raise Fault(f"Its output is past the limit of {limits.REPLY_BYTES // 1024**2} MB.")
    return output


async def _last_bytes(stream: asyncio.StreamReader) -> bytes:
    kept = b""
    while chunk := await stream.read(_CHUNK_BYTES):
        kept = (kept + chunk)[-_ERROR_BYTES_SHOWN:]
    return kept


async def _end_with_children(process: asyncio.subprocess.Process) -> None:
    """Kill the process group that the command leads."""
    with suppress(ProcessLookupError, PermissionError):
        if sys.platform == "win32":
            process.kill()
        else:
            os.killpg(process.pid, signal.SIGKILL)
    with suppress(TimeoutError):
        await asyncio.wait_for(process.wait(), _EXIT_SECONDS)

"""`harness run` from start to report, beside commit d171e7e and `truescore audit`: CPU time and peak memory.

Usage: .venv/bin/python benchmarks/whole_run.py [CASE ...] [--release VENV] [--truescore VENV] [--runs N]

A baseline that is not named is installed in a temporary environment. The two commands of a case take turns, each in a
new folder, and the run with the least CPU time counts. MT-Bench comes from HARNESS_DATA; the other cases are simulated.
"""

import argparse
import compileall
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

ROOT = Path(__file__).resolve().parent.parent
DATA = Path(os.environ.get("HARNESS_DATA", ROOT.parent / "shared" / "data")).resolve()
BASELINES = {"release": f"git+{ROOT.as_uri()}@d171e7e", "truescore": "truescore==0.7.4"}
COMMANDS = {
    "release": ["harness", "run"],
    "truescore": ["truescore", "audit", "sheet.csv", "--judge", "judge", "--gold", "human", "--html", "report.html"],
}
ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
LAUNCHER = """import resource, subprocess, sys
status = subprocess.call(sys.argv[1:], stdout=sys.stderr)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(status, used.ru_utime + used.ru_stime, used.ru_maxrss * 1024 / 1e9)"""
"""A small process starts each command, since Linux counts a parent's memory in its child's peak."""
RECORDED = {"name": "judge", "backend": "recorded", "path": "verdicts.csv"}


def mt_bench(folder: Path) -> dict:
    judge = {"name": "gpt-4", "backend": "recorded", "path": str(DATA / "mt-bench/gpt4_verdicts.csv")}
    return {
        "corpus": {"name": "mt-bench", "path": str(DATA / "mt-bench/human.parquet")},
        "pools": ["author", "expert"],
        "judges": [judge | {"where": {"repeat": 0}}, {"name": "longer", "backend": "baseline", "prefers": "longer"}],
    }


def texts(rng: np.random.Generator, count: int, most_words: int) -> list[str]:
    """Texts of 5 to `most_words` words, from a vocabulary of 5,000 with Zipf's frequencies."""
    vocabulary = np.array(["".join(rng.choice(list("abcdefghilmnoprstu"), rng.integers(2, 9))) for _ in range(5000)])
    ends, frequency = rng.integers(5, most_words, count).cumsum(), 1 / np.arange(1, 5001)
    words = rng.choice(vocabulary.astype(object), ends[-1], p=frequency / frequency.sum())
    return [" ".join(text) for text in np.split(words, ends[:-1])]


def passes(rng: np.random.Generator, quality: np.ndarray, noise: float) -> np.ndarray:
    return np.where(quality + rng.normal(scale=noise, size=len(quality)) > -0.5, "pass", "fail")


def many_items(folder: Path, items: int = 50_000) -> dict:
    """Responses in 4 categories, each passed or failed by the same two raters and a recorded judge."""
    rng = np.random.default_rng(0)
    quality, ids = rng.normal(size=items), {"item": range(items)}
    shown = {"prompt": texts(rng, items, 30), "response": texts(rng, items, 100)}
    categories = rng.choice(["code", "chat", "maths", "law"], items)
    pd.DataFrame({**ids, **shown, "category": categories}).to_csv(folder / "items.csv", index=False)
    ratings = (pd.DataFrame({**ids, "rater": rater, "label": passes(rng, quality, 0.4)}) for rater in ("r1", "r2"))
    pd.concat(ratings).to_csv(folder / "ratings.csv", index=False)
    pd.DataFrame({**ids, "label": passes(rng, quality, 0.6)}).to_csv(folder / "verdicts.csv", index=False)
    corpus = {"scale": {"nominal": ["pass", "fail"]}, "ratings": "ratings.csv", "items": "items.csv"}
    return {"corpus": corpus, "judges": [RECORDED]}


def many_models(folder: Path, models: int = 200, items: int = 20_000) -> dict:
    """Pairs of models drawn at random, each with a vote from one of 500 raters and a judge's verdict in both orders."""
    rng, labels = np.random.default_rng(0), np.array(["A", "tie", "B"])
    first = rng.integers(models, size=items)
    second = (first + rng.integers(1, models, size=items)) % models
    strength, ids = rng.normal(scale=0.5, size=models), {"item": range(items)}
    lead = strength[second] - strength[first] + rng.normal(size=items)

    def votes(lead: np.ndarray) -> np.ndarray:
        return labels[np.digitize(lead + rng.normal(scale=0.8, size=items), (-0.4, 0.4))]

    table = pd.DataFrame({**ids, "prompt": texts(rng, items, 30)})
    for side, model in (("a", first), ("b", second)):
        table[f"model_{side}"] = [f"model-{number}" for number in model]
        table[f"response_{side}"] = texts(rng, items, 100)
    table.to_csv(folder / "items.csv", index=False)
    raters = [f"r{number}" for number in rng.integers(500, size=items)]
    pd.DataFrame({**ids, "rater": raters, "label": votes(lead)}).to_csv(folder / "ratings.csv", index=False)
    orders = {"ab": lead, "ba": -lead}
    verdicts = (pd.DataFrame({**ids, "order": order, "label": votes(seen)}) for order, seen in orders.items())
    pd.concat(verdicts).to_csv(folder / "verdicts.csv", index=False)
    return {"corpus": {"scale": "pairwise", "ratings": "ratings.csv", "items": "items.csv"}, "judges": [RECORDED]}


def sheet(folder: Path, items: int = 4000, labelled: int = 600) -> dict:
    """One table with a judge's verdict on every row and a label on some, under the config that `init` drafts for it."""
    rng = np.random.default_rng(0)
    quality = rng.normal(size=items)
    human = np.where(rng.permutation(items) < labelled, passes(rng, quality, 0.3), "")
    table = pd.DataFrame({"id": range(items), "judge": passes(rng, quality, 0.5), "human": human})
    table.to_csv(folder / "sheet.csv", index=False)
    columns = {"label": "human", "item": "id", "judge": None}
    return {
        "corpus": {"ratings": "sheet.csv", "scale": {"nominal": ["pass", "fail"]}, "columns": columns},
        "sample": {"from": "all"},
        "primary": {"failure": "fail"},
        "judges": [RECORDED | {"path": "sheet.csv", "columns": {"label": "judge"}}],
    }


class Case(NamedTuple):
    write: Callable[[Path], dict]
    """Writes the inputs to a folder, and returns the config."""
    baseline: str
    target: float
    """The most that we may take, as a share of the baseline's CPU time."""


CASES = {
    "mt-bench": Case(mt_bench, "release", 0.8),
    "50000-items": Case(many_items, "release", 0.5),
    "200-models": Case(many_models, "release", 0.5),
    "sheet": Case(sheet, "truescore", 0.8),
}


class Cost(NamedTuple):
    cpu: float
    gigabytes: float

    def __str__(self) -> str:
        return f"{self.cpu:.2f} s of CPU, {self.gigabytes:.2f} GB"


def write_inputs(write: Callable[[Path], dict], folder: Path) -> Path:
    folder.mkdir(parents=True)
    (folder / "judges.yaml").write_text(json.dumps({"name": "bench", **write(folder)}))
    return folder


def measure(command: list, inputs: Path, folder: Path, variables: dict[str, str]) -> Cost:
    """Run a command in a new copy of the inputs. Of Python's and the threads' variables, it gets only `variables`."""
    inherited = {name: value for name, value in os.environ.items() if "PYTHON" not in name and "THREAD" not in name}
    with (shutil.copytree(inputs, folder) / "output.txt").open("w") as log:
        launch = [sys.executable, "-c", LAUNCHER, *command]
        printed = subprocess.check_output(launch, cwd=folder, env=inherited | variables, stderr=log)
    status, cpu, gigabytes = map(float, printed.split())
    # truescore reports a finding, such as a biased judge, with status 2.
    if status not in (0, 2) or not any(folder.glob("**/report.html")):
        sys.exit(f"{command[0]} failed:\n{(folder / 'output.txt').read_text()}")
    return Cost(cpu, gigabytes)


def measure_checkout(inputs: Path, folder: Path, threads: dict[str, str] = ONE_THREAD) -> Cost:
    """Measure `harness run` of this checkout, byte-compiled as an installed package is."""
    compileall.compile_dir(ROOT / "harness", quiet=1)
    return measure([Path(sys.prefix, "bin/harness"), "run"], inputs, folder, threads | {"PYTHONPATH": str(ROOT)})


def install(baseline: str, venv: Path) -> Path:
    """Install a baseline, with the versions of the libraries that this checkout pins."""
    subprocess.run([sys.executable, "-m", "venv", venv], check=True)
    pins = ("--constraint", ROOT / "requirements.txt")
    subprocess.run([venv / "bin/pip", "install", "--quiet", *pins, BASELINES[baseline]], check=True)
    return venv


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="*", metavar="CASE", default=list(CASES), help=", ".join(CASES))
    for baseline in BASELINES:
        parser.add_argument(f"--{baseline}", type=Path, metavar="VENV", help="an environment that has this baseline")
    parser.add_argument("--runs", type=int, default=3, help="how often each command is run")
    parser.add_argument("--default-threads", action="store_true", help="leave the number of BLAS threads unset")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="a new folder for the inputs and the runs")
    given = parser.parse_args()
    threads = {} if given.default_threads else ONE_THREAD
    with tempfile.TemporaryDirectory() as temporary:
        root, needed = given.keep or Path(temporary), {CASES[name].baseline for name in given.cases}
        venvs = {name: (getattr(given, name) or install(name, root / name)).absolute() for name in needed}
        for name in given.cases:
            case, folder = CASES[name], root / name
            inputs, (program, *arguments) = write_inputs(case.write, folder / "inputs"), COMMANDS[case.baseline]
            command = [venvs[case.baseline] / "bin" / program, *arguments]
            turns = [
                (
                    measure(command, inputs, folder / f"{case.baseline}-{turn}", threads),
                    measure_checkout(inputs, folder / f"now-{turn}", threads),
                )
                for turn in range(given.runs)
            ]
            theirs, ours = map(min, zip(*turns, strict=True))
            print(f"{name}: {ours.cpu / theirs.cpu:.2f} of the baseline's CPU time (target: {case.target} at most)")
            print(f"  {case.baseline}: {theirs}\n  now: {ours}")


if __name__ == "__main__":
    main()

"""The HTTP client against a loopback server that does no work.

python benchmarks/client.py cpu [--inspect PYTHON]   CPU a call, beside bare httpx and inspect-ai
python benchmarks/client.py throughput               calls a second, beside the ceiling and bare httpx
python benchmarks/client.py own_judge                the same for an async function and an endpoint
python benchmarks/client.py memory [--all]           peak memory of `harness run` with 500,000 calls
"""

import argparse
import asyncio
import json
import math
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

import httpx
import pandas as pd

from harness.config.loading import check_config, read_config
from harness.judges.judge import Capabilities
from harness.store.folder import open_folder
from harness.sweep.design import Design, design_run
from harness.sweep.identity import identities
from harness.sweep.schedule import Schedule
from harness.sweep.send import sweep
from harness.trials.exchange import ChatMessage, Reply, Request

HERE = Path(__file__).parent
WORDS = "the a judge model answer because however reply people which every number good clear short".split()  # noqa: SIM905


@contextmanager
def serving(latency: float) -> Iterator[str]:
    with subprocess.Popen([sys.executable, HERE / "client_server.py", str(latency)], stdout=subprocess.PIPE) as server:
        try:
            yield f"http://127.0.0.1:{int(server.stdout.readline())}"
        finally:
            server.terminate()


def stats(url: str) -> dict:
    return httpx.get(f"{url}/stats", trust_env=False).json()


def write_audit(folder: Path, url: str, items: int, in_flight: int, **conditions: object) -> Path:
    """Prompts of about 2,000 characters."""
    dice = random.Random(0)
    ids = [f"i{number}" for number in range(items)]
    texts = {
        name: [" ".join(dice.choices(WORDS, k=size)) for _ in ids]
        for name, size in (("prompt", 30), ("response_a", 140), ("response_b", 140))
    }
    pd.DataFrame({"item": ids, **texts}).to_parquet(folder / "items.parquet")
    ratings = [(item, pool, dice.choice(["A", "tie", "B"])) for item in ids for pool in ("crowd", "expert")]
    pd.DataFrame(ratings, columns=["item", "pool", "label"]).to_parquet(folder / "ratings.parquet")
    config = {
        "name": "bench",
        "corpus": {"scale": "pairwise", "ratings": "ratings.parquet", "items": "items.parquet"},
        "conditions": conditions,
        "judges": [{"name": "j", "backend": "openai", "base_url": url, "model": "m", "concurrency": in_flight}],
    }
    (folder / "judges.yaml").write_text(json.dumps(config))
    return folder / "judges.yaml"


def schedule_of(design: Design) -> Schedule:
    return Schedule(design, identities(design.judges, None)["j"], Capabilities())


def run_ours(design: Design) -> float:
    """CPU seconds a call: rendering, hashing, preflight, HTTP and storage."""
    with open_folder(design.config.run_folder) as folder:
        started = time.process_time()
        snapshot = sweep([design], folder.calls)[0]
        took = time.process_time() - started
    assert not snapshot.manifest.judges[0].stopped, snapshot.manifest.judges[0].stopped
    return took / len(snapshot.trials)


def run_bare(url: str, requests: list[Request], in_flight: int) -> float:
    """CPU seconds a call for httpx alone, one client a worker, with prompts ready and nothing stored."""
    remaining, tls = iter(requests), httpx.create_ssl_context()

    async def work() -> None:
        async with httpx.AsyncClient(verify=tls, trust_env=False, timeout=60) as client:
            for request in remaining:
                body = {"model": "m", "messages": [message._asdict() for message in request.messages]}
                (await client.post(f"{url}/v1/chat/completions", json=body)).json()

    async def all_workers() -> None:
        await asyncio.gather(*(work() for _ in range(in_flight)))

    started = time.process_time()
    asyncio.run(all_workers())
    return (time.process_time() - started) / len(requests)


def cpu(folder: Path, options: argparse.Namespace) -> None:
    with serving(0.25) as url:
        design = design_run(read_config(write_audit(folder, url, 5000, 256, formats=["json"])))
        ours, seen = run_ours(design), stats(url)
        print(f"harness     {ours * 1e3:.2f} ms a call ({seen['calls']:,} calls, {seen['most_in_flight']} in flight)")
        requests = [trial.call.request for trial in islice(schedule_of(design), 3000)]
        print(f"bare httpx  {run_bare(url, requests, 256) * 1e3:.2f} ms a call")
        if not options.inspect:
            print("inspect-ai  not run: give --inspect the python of an environment with inspect-ai and openai")
            return
        given = {"prompts": [request.messages[0].content for request in requests[:2000]], "schema": requests[0].schema}
        (folder / "prompts.json").write_text(json.dumps(given))
        command = [options.inspect, HERE / "client_inspect.py", f"{url}/v1", folder / "prompts.json", "256"]
        theirs = float(subprocess.check_output(command).split()[-1])
        print(f"inspect-ai  {theirs * 1e3:.2f} ms a call, {theirs / ours:.1f} times ours")


def throughput(folder: Path, options: argparse.Namespace) -> None:
    latency, in_flight = 0.2, 64

    def report(name: str, url: str) -> None:
        seen = stats(url)
        rate = seen["calls"] / (seen["last"] - seen["first"])
        print(f"{name:<11} {rate:.0f} calls a second, {rate * latency / in_flight:.1%} of the ceiling")

    print(f"ceiling     {in_flight / latency:.0f} calls a second")
    with serving(latency) as url:
        design = design_run(read_config(write_audit(folder, url, 640, in_flight)))
        run_ours(design)
        report("harness", url)
    with serving(latency) as url:
        run_bare(url, [trial.call.request for trial in schedule_of(design)], in_flight)
        report("bare httpx", url)


def own_judge(folder: Path, options: argparse.Namespace) -> None:
    """Calls a second from the first call to the last reply, through the whole sweep, with every reply stored."""
    latency, in_flight, items = 0.1, 64, 3200
    ceiling, times = in_flight / latency, []

    async def grade(row: dict) -> str:
        times.append(time.monotonic())
        await asyncio.sleep(latency)
        times.append(time.monotonic())
        return "A"

    def report(name: str, calls: int, seconds: float, cpu_seconds: float) -> None:
        rate = f"{calls / seconds:.0f} calls/s, {calls / seconds / ceiling:.0%} of the ceiling"
        print(f"{name:15} {rate}; {cpu_seconds * 1e3:.2f} ms of CPU a call; load {os.getloadavg()[0]:.1f}")

    def design_of(judge: dict) -> Design:
        given = json.loads(file.read_text()) | {"judges": [{"name": "j", "concurrency": in_flight, **judge}]}
        return design_run(check_config(given, file))

    file = write_audit(folder, "http://127.0.0.1", items, in_flight)
    print(f"The ceiling is {ceiling:.0f} calls/s, and the machine has {os.cpu_count()} cores.")
    design = design_of({"function": grade})
    cpu_seconds = run_ours(design)
    report("async function", len(times) // 2, times[-1] - times[0], cpu_seconds)
    with serving(latency) as url:
        endpoint = {"backend": "endpoint", "url": f"{url}/judge", "field": "choices.0.message.content"}
        cpu_seconds, seen = run_ours(design_of(endpoint)), stats(url)
        report("endpoint", seen["calls"], seen["last"] - seen["first"], cpu_seconds)
    rows = design.corpus.items.to_dict("records")
    requests = [Request((ChatMessage("user", json.dumps(row)),), ()) for row in rows * 2]
    with serving(latency) as url:
        cpu_seconds, seen = run_bare(url, requests, in_flight), stats(url)
        report("bare httpx", seen["calls"], seen["last"] - seen["first"], cpu_seconds)


def memory(folder: Path, options: argparse.Namespace) -> None:
    """The whole command, analyses and report included. Unless `--all`, the store is first filled with all but
    5,000 replies, since sending every one takes ten minutes."""
    for items in (42, math.ceil(options.calls / 24)):
        (run := folder / str(items)).mkdir()
        with serving(0) as url:
            config, calls = write_audit(run, url, items, 256, repeats=4), items * 24
            if not options.all:
                fill_store(design_run(read_config(config)), max(calls - 5000, 0))
            command = subprocess.Popen([sys.executable, "-m", "harness", "run", config], stdout=subprocess.DEVNULL)
            _, status, used = os.wait4(command.pid, 0)
            assert status == 0, "the run failed"
            megabytes = used.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
            sent, seconds = stats(url)["calls"], used.ru_utime + used.ru_stime
            print(f"{calls:>7,} calls ({sent:,} sent now): peak {megabytes:.0f} MB, {seconds:.0f} s of CPU", flush=True)


def fill_store(design: Design, count: int) -> None:
    schedule, dice = schedule_of(design), random.Random(0)
    replies = [
        Reply(
            code, "stop", tuple((other, -0.5 if other == code else -3.0) for other in "12345"), "m", 600, None, 6, 0.1
        )
        for code in "12345"
    ]
    with open_folder(design.config.run_folder) as folder:
        for trial in islice(schedule, count):
            folder.calls.save(trial.call.key, schedule.judge, dice.choice(replies))


if __name__ == "__main__":
    benchmarks = {"cpu": cpu, "throughput": throughput, "own_judge": own_judge, "memory": memory}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("benchmark", choices=benchmarks)
    parser.add_argument("--inspect", metavar="PYTHON")
    parser.add_argument("--calls", type=int, default=500_000, help="for memory: the size of the run")
    parser.add_argument("--all", action="store_true", help="for memory: send every call")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        benchmarks[arguments.benchmark](Path(scratch), arguments)

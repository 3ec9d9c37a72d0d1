"""The `harness` command. Each command imports what it needs, so that `--help` is quick."""

import signal
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from harness.errors import HarnessError, UnfinishedError
from harness.startup import defer_numpy_tools, importing, tune_process
from harness.streams import prepare_streams

if TYPE_CHECKING:
    from harness.audit import AuditOutcome
    from harness.config.root import Config

app = typer.Typer(
    help="Audit LLM judges: which human pool they follow, and what moves their verdicts.\n\n"
    "Exit status: 0 done; 1 a gate or a check failed; 2 bad config or input; 3 unfinished, and a rerun resumes.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    # A traceback with local variables could print a key.
    pretty_exceptions_enable=False,
)
ConfigFile = Annotated[Path, typer.Argument(help="The audit's config.")]
_CRASHED = 70


@contextmanager
def _explained() -> Iterator[None]:
    """Turn an error or an interrupt into a message and an exit status."""
    usual = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    except HarnessError as error:
        print(f"Error: {error}", file=sys.stderr)
        raise typer.Exit(error.status) from None
    except KeyboardInterrupt:
        print("Stopped. The replies so far are saved; run the same command to resume.", file=sys.stderr)
        raise typer.Exit(UnfinishedError.status) from None
    except typer.Exit:
        raise
    except Exception:
        # Python's own status would be 1, which says that a gate failed.
        traceback.print_exc()
        print("This is a fault in the harness. The replies so far are saved.", file=sys.stderr)
        raise typer.Exit(_CRASHED) from None
    finally:
        signal.signal(signal.SIGTERM, usual)


def _config(file: Path) -> "Config":
    """Read the config. A command does so before its slow imports, so that a mistake is reported at once."""
    from harness.config.loading import read_config

    config = read_config(file)
    defer_numpy_tools()
    return config


def _finish(outcome: "AuditOutcome") -> None:
    """Print the run's summary, and exit with its status."""
    from rich.console import Console

    from harness.escaping import terminal_text
    from harness.report.terminal import print_summary

    if not outcome.published:
        judges = (judge for results in outcome.audits for judge in results.manifest.judges)
        reasons = "".join(dict.fromkeys(f"{one.name}: {one.stopped}\n" for one in judges if one.stopped))
        kept = f"{outcome.folder} keeps the results and the report of its last run."
        Console().print(terminal_text(reasons + kept), soft_wrap=True)
        raise typer.Exit(outcome.status)
    print_summary(Console(), outcome.report.first_screen, outcome.folder)
    raise typer.Exit(outcome.status)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(version("judge-audit-harness"))
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")] = False,
) -> None:
    tune_process()
    prepare_streams()


@app.command()
def run(
    config: ConfigFile = Path("judges.yaml"),
    dry_run: Annotated[
        bool,
        typer.Option("--dry-run", help="Check everything, show the calls and their price, and send nothing."),
    ] = False,
    recheck: Annotated[
        bool, typer.Option("--recheck", help="Check each backend again, even if no call is missing.")
    ] = False,
    wait: Annotated[bool, typer.Option("--wait", help="Stay until every batch is in.")] = False,
    buy_again: Annotated[
        bool, typer.Option("--buy-again", help="Go on although calls.sqlite is lost, and make its calls again.")
    ] = False,
    reprice: Annotated[
        list[str] | None,
        typer.Option(metavar="JUDGE", help="Correct a mistyped price: value all this judge's calls at today's."),
    ] = None,
    final: Annotated[
        bool, typer.Option("--final", help="Score the items that `holdout` keeps back, and show figures only.")
    ] = False,
) -> None:
    """Run the audit. Run again, it sends only the missing calls."""
    with _explained():
        with importing():
            read = _config(config).for_final_run() if final else _config(config)
            from harness.audit import check_call_log, prepare, run_audit

        if dry_run:
            from rich.console import Console

            from harness.report.dry_run import print_dry_run

            if not buy_again:
                check_call_log(read)
            print_dry_run(Console(), *prepare(read))
        else:
            _finish(run_audit(read, recheck, wait, buy_again, reprice or ()))


@app.command()
def batches(
    config: ConfigFile = Path("judges.yaml"),
    cancel: Annotated[
        bool, typer.Option("--cancel", help="Cancel those that are out. The next run keeps what they had finished.")
    ] = False,
) -> None:
    """List the batches of a run."""
    with _explained():
        from rich.console import Console

        from harness.audit import audit_batches
        from harness.config.loading import read_config
        from harness.report.maintenance import print_batches

        print_batches(Console(), audit_batches(read_config(config), cancel))


@app.command()
def check(
    config: ConfigFile = Path("judges.yaml"),
    trials: Annotated[int, typer.Option(min=1, help="How many of each judge's trials to ask again.")] = 300,
) -> None:
    """Ask each live judge some stored trials again, twice each. Status 1 if its answers have changed."""
    with _explained():
        from rich.console import Console

        from harness.audit import check_audit
        from harness.config.loading import read_config
        from harness.report.maintenance import print_checks

        checks = check_audit(read_config(config), trials)
        print_checks(Console(), checks)
        if any(one.changed for one in checks):
            raise typer.Exit(1)
        if any(one.stopped for one in checks):
            raise typer.Exit(UnfinishedError.status)


@app.command()
def report(folder: Annotated[Path, typer.Argument(help="A run folder, such as runs/demo.")]) -> None:
    """Rebuild the results and the report from a run folder, with no model and no network."""
    with _explained():
        from harness.audit import rebuild_audit

        _finish(rebuild_audit(folder))


@app.command()
def compare(
    a: Annotated[Path, typer.Argument(help="The earlier run folder.")],
    b: Annotated[Path, typer.Argument(help="The later run folder, which gets compare.html, .md and .csv.")],
    fail_if_worse: Annotated[
        bool,
        typer.Option("--fail-if-worse", help="Exit with 1 if anything is shown to be worse, or could not be compared."),
    ] = False,
) -> None:
    """What got worse, or better, from run A to run B. B's `compare_gates` can fail it too."""
    with _explained():
        from rich.console import Console

        from harness.comparison.compare import compare_runs
        from harness.comparison.summary import print_comparison

        comparison = compare_runs(a, b, fail_if_worse)
        print_comparison(Console(), comparison.findings)
        raise typer.Exit(comparison.status)


@app.command()
def label(
    out: Annotated[
        Path, typer.Option(help="The file to write: a page (.html), a sheet (.xlsx, .csv), or .json for Label Studio.")
    ],
    config: ConfigFile = Path("judges.yaml"),
    items: Annotated[
        int | None, typer.Option(help="How many items to draw: 100 or, for a re-check, enough for every disagreement.")
    ] = None,
    targeted: Annotated[
        bool, typer.Option("--targeted", help="Draw more often where the last run's verdict was unsure or rare.")
    ] = False,
    pool: Annotated[
        str | None, typer.Option(help="The raters' pool. Items that only other pools rated can then be drawn.")
    ] = None,
    raters: Annotated[
        str | None, typer.Option(metavar="NAME,NAME", help="Divide the items among these raters, with a file for each.")
    ] = None,
    overlap: Annotated[
        float | None, typer.Option(help="The share of the items that two of the raters get.", show_default="0.2")
    ] = None,
    group: Annotated[
        str | None, typer.Option(help="Under `by`, draw from this group alone: its name, or `newest`.")
    ] = None,
    recheck: Annotated[
        bool, typer.Option("--recheck", help="Draw rated items for a second look: the judges' misses, and some others.")
    ] = False,
    rater: Annotated[str | None, typer.Option(help="With --recheck, whose labels to draw.")] = None,
) -> None:
    """Draw unrated items at random, and write a blind page or sheet for people to rate."""
    with _explained():
        from harness.config.loading import read_config
        from harness.errors import InputError
        from harness.escaping import printable
        from harness.labelling.command import write_sheet

        if recheck and (targeted or group is not None):
            raise InputError("--recheck has a draw of its own. Leave out --targeted and --group.")
        if recheck and (raters is not None or overlap is not None):
            raise InputError("A re-check is of one person's labels. Name them with --rater, in place of --raters.")
        if recheck:
            from harness.labelling.recheck import write_recheck

            lines = write_recheck(read_config(config), items, out, pool, rater)
        elif rater is not None:
            raise InputError("--rater says whose labels to re-check. Add --recheck, or name new raters in --raters.")
        else:
            names = [] if raters is None else [name.strip() for name in raters.split(",")]
            size = 100 if items is None else items
            lines = write_sheet(read_config(config), size, out, targeted, pool, group, names, overlap)
        print(printable("\n".join(lines)))


@app.command()
def plan(config: ConfigFile = Path("judges.yaml")) -> None:
    """Work out how many items and raters a comparison needs."""
    with _explained():
        read = _config(config)
        from rich.console import Console

        from harness.escaping import terminal_text
        from harness.planning.planner import make_plans
        from harness.planning.terminal import print_plan

        for criterion, one in make_plans(read)[0].items():
            if criterion:
                Console().rule(terminal_text(criterion, "bold"), align="left")
            print_plan(Console(), one)


@app.command()
def init(
    folder: Annotated[list[Path] | None, typer.Argument(metavar="[FOLDER]", help="Where to write it.")] = None,
    table: Annotated[
        Path | None, typer.Option("--from", help="A table, a glob or a tool's export folder to guess the config from.")
    ] = None,
    prompts: Annotated[
        bool, typer.Option("--prompts", help="Also write the built-in prompt templates, for you to edit.")
    ] = False,
) -> None:
    """Write a starter judges.yaml."""
    with _explained():
        from harness.init import write_project

        print(write_project(folder or [], table, prompts))

"""The periods that a sheet is drawn from. Labels from before the graded ones would not count toward a grade."""

from harness.analyses.periods.monitoring import first_graded_period, periods_of
from harness.analyses.study import Study
from harness.config.root import Config
from harness.corpus.first_period import check_baseline, place_of
from harness.corpus.groups import Groups
from harness.store.folder import InUse, criterion_folder, open_existing
from harness.verdicts.table import read_verdicts


def first_of_baseline(groups: Groups, config: Config) -> int:
    """The place of `baseline_from` among the periods, or 0."""
    check_baseline(groups, config)
    return 0 if config.baseline_from is None else place_of(groups, config.baseline_from) or 0


def first_graded(groups: Groups, config: Config, last_run: Study | None) -> int:
    """The place of the first graded period: that of `baseline_from`, or a later one to which the last run moved."""
    first = first_of_baseline(groups, config)
    if last_run is None or not (periods := periods_of(last_run)) or not (moved := first_graded_period(last_run)):
        return first
    name, earlier_setting = periods.names[moved], last_run.settings.baseline_from
    if earlier_setting is not None and place_of(periods, earlier_setting) == moved:
        return first  # That run did not move, and its setting may since have changed.
    return max(first, place_of(groups, name) or 0)


def last_run_if_readable(config: Config) -> Study | None:
    """The same as `last_run_of`, but None while another run has the folder, since a plain draw can do without it."""
    try:
        return last_run_of(config)
    except InUse:
        return None


def last_run_of(config: Config) -> Study | None:
    """The study of the config's last run, if there has been one."""
    if not (criterion_folder(config.run_folder, config.criterion_name) / "manifest.json").is_file():
        return None
    with open_existing(config.run_folder) as folder:
        snapshot = folder.load(config.criterion_name)
        return Study(snapshot, read_verdicts(snapshot, folder.calls))

"""A judge's identity: the digest of its settings and address, under which its replies are stored.

Another server may be another model, so the address counts. But replicas come and go, so the store remembers which
addresses were listed together, and any one of them stands for all.

The user's own judge can change in ways that no hash sees. Without a `version`, its identity also holds its source and
the number of the run, so its replies are reused only until a run finishes.
"""

from collections.abc import Iterator, Mapping

from harness.judges.judge import Judge, RecordedVerdicts
from harness.messages import public
from harness.progress import announce
from harness.store.calls import CallLog, digest

_NOTE = "replica"
_RUNS_STARTED, _RUNS_FINISHED = "runs started", "runs finished"


def identities(
    judges: Mapping[str, Judge | RecordedVerdicts], log: CallLog | None, next_run: bool = False
) -> dict[str, str]:
    """The identity of each live judge, by name: in the last run that was started, or else in the `next_run`."""
    known = log.notes(_NOTE) if log else {}
    own = {name: _own_names(judge) for name, judge in judges.items() if isinstance(judge, Judge)}
    listed = {one for names in own.values() for one in names}
    found = {}
    for name, names in own.items():
        # Former replicas that are now separate judges get separate identities, or they would share their replies.
        inherited = (known[one] for one in names if one in known)
        found[name] = next((one for one in inherited if one in names or one not in listed), names[0])
    runs = log.notes(_RUNS_FINISHED if next_run else _RUNS_STARTED) if log else {}
    for name, key in _unversioned(judges).items():
        found[name] = digest([key, runs.get(key, 0) + int(next_run)])
    return found


def start_run(judges: Mapping[str, Judge | RecordedVerdicts], log: CallLog) -> None:
    """Give each judge that has no `version` a new identity, unless its last run is unfinished."""
    started, finished = log.notes(_RUNS_STARTED), log.notes(_RUNS_FINISHED)
    for name, key in _unversioned(judges).items():
        if started.get(key, 0) > finished.get(key, 0):
            announce(f"{name} resumes its unfinished run. If it has changed since, give it a new `version`.")
        log.save_note(_RUNS_STARTED, key, finished.get(key, 0) + 1)


def finish_run(log: CallLog) -> None:
    """Record that the run is finished, so that the next one calls the judges that have no `version` anew."""
    for key, number in log.notes(_RUNS_STARTED).items():
        log.save_note(_RUNS_FINISHED, key, number)


def _unversioned(judges: Mapping[str, Judge | RecordedVerdicts]) -> dict[str, str]:
    """The digest of the settings and source of each of the user's own judges that has no `version`."""
    live = ((name, judge) for name, judge in judges.items() if isinstance(judge, Judge))
    return {name: digest([judge.identity(), judge.source]) for name, judge in live if judge.source is not None}


def duplicate_judge_warnings(names: Mapping[str, str]) -> Iterator[str]:
    """A warning for each group of judges that have one identity."""
    for identity in dict.fromkeys(names.values()):
        if len(alike := [name for name in names if names[name] == identity]) > 1:
            yield (
                public(
                    f"{' and '.join(alike)} differ in nothing that is sent, so they share their replies and agree by "
                    "construction. To see how far one judge differs from itself, keep one and set `conditions.repeats`."
                )
            )


def remember_replicas(judge: Judge, identity: str, log: CallLog) -> None:
    """Record that all the judge's servers share this identity."""
    if judge.servers:
        for name in _own_names(judge):
            log.save_note(_NOTE, name, identity)


def _own_names(judge: Judge) -> list[str]:
    """A digest of the judge's settings with each of its addresses, or of its settings alone if it has none."""
    settings = judge.identity()
    return [digest([settings, url]) for url in judge.servers] or [digest(settings)]

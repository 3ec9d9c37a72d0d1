"""Keeping one model's replies from being stored among another's, when the model behind a name has changed."""

from dataclasses import replace
from functools import cached_property

from harness.errors import JudgeError
from harness.judges.judge import Capabilities, Judge
from harness.progress import announce
from harness.store.batches import awaited_keys
from harness.store.calls import CallLog
from harness.trials.exchange import Reply

_FINGERPRINTS = "code fingerprint"


class ModelGuard:
    """Detects that one judge's model has changed. Its checks raise `JudgeError`, unless `allow_model_change` is set."""

    def __init__(self, judge: Judge, identity: str, log: CallLog) -> None:
        self._judge, self._identity, self._log = judge, identity, log

    @cached_property
    def _versions(self) -> set[str]:
        """The model versions that gave the stored replies."""
        return {self._judge.model_version(name) for name in self._log.models(self._identity)} - {""}

    def check_code(self) -> None:
        """Check that the user's own judge has the code that gave the replies stored under its `version`."""
        settings, now = self._judge.settings, self._judge.fingerprint
        if now is None:
            return
        earlier = self._log.notes(_FINGERPRINTS).get(self._identity)
        if self._log.models(self._identity):
            if not (now and earlier):
                announce(
                    f"{settings.name} reuses the replies stored under `version: {settings.version}`. "
                    "If it has changed since, set a new one."
                )
            elif now != earlier and not settings.allow_model_change:
                raise JudgeError(
                    f"The code of {settings.name} has changed since its replies were stored under "
                    f"`version: {settings.version}`. Set a new `version` to call it again, or "
                    "`allow_model_change: true` if the edit cannot change its verdicts."
                )
        if now and now != earlier:
            self._log.save_note(_FINGERPRINTS, self._identity, now)

    def check_preflight(self, found: Capabilities) -> Capabilities:
        """Check that new capabilities describe the model of the stored replies.

        Returns them, with any facts about the model's files that only the stored capabilities have.
        """
        log, identity = self._log, self._identity
        last = log.capabilities(identity)
        if not last or not (log.models(identity) or awaited_keys(log, identity)):
            return found
        now, earlier = self._judge.model_version(found.model), self._judge.model_version(last.model)
        if now and earlier and now not in {earlier, *self._versions}:
            self._stop(f"it was {earlier}, and is now {now}")
        if changed := found.differing_weights(last):
            self._stop(f"it has another {' and '.join(changed)}")
        return replace(found, weights=last.weights | found.weights)

    def check_reply(self, reply: Reply) -> None:
        """Check that a new reply comes from the model that gave the stored ones."""
        if now := self._judge.model_version(reply.model):
            if self._versions and now not in self._versions:
                self._stop(f"it was {' or '.join(sorted(self._versions))}, and is now {now}")
            self._versions.add(now)

    def _stop(self, change: str) -> None:
        if not self._judge.settings.allow_model_change:
            raise JudgeError(
                f"The model behind '{self._judge.settings.model}' has changed: {change}. Its replies were not mixed "
                "with the stored ones. Go back to the earlier model, or give this judge a new `version` to make all "
                "its calls again. If the two count as one model, set `allow_model_change: true`."
            )

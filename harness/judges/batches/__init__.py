"""What the sweep needs of a provider's batch API. Any method may raise `JudgeError`."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import IO, NamedTuple

from harness.errors import JudgeError
from harness.trials.exchange import Call, Reply, Request

NO_BATCH_API = "this server has no batch API that the harness speaks: OpenAI, Azure and Anthropic do. Remove `batch`."
QUEUE_FULL = "queue full"


class Outage(JudgeError):
    """The provider does not answer for now. If it was asked to create a batch, it may have."""


class NotCreated(JudgeError):
    """The provider surely did not create the batch."""


class QueueFull(NotCreated):
    """The provider's queue is too full for the batch."""


class TooLarge(NotCreated):
    """The provider takes no batch of this size."""


class NotFound(JudgeError):
    """The provider does not know the batch, the file or the address."""


class RemoteBatch(NamedTuple):
    """A batch, as its provider tells of it."""

    id: str
    state: str
    """In the provider's own word, or `QUEUE_FULL`."""
    ended: bool
    answered: int | None = None
    """How many of its calls have had an answer, and so are billed. None if the provider does not say."""
    files: tuple[str, ...] = ()
    fault: str = ""
    """Why the provider refused it as a whole."""
    kept: tuple[str, ...] = ()
    """The paths to delete once its results are stored."""


class BatchResult(NamedTuple):
    """What became of one call of a batch."""

    key: str
    reply: Reply | None = None
    billed: Reply | None = None
    """The usage to enter in the ledger, or None if the call cost nothing."""
    fault: str = ""
    lasting: bool = False
    """Whether sending the same again would not help."""
    answered: bool = False
    """Whether it is one of those in `RemoteBatch.answered`."""


class BatchApi(ABC):
    """A provider's batch API."""

    most_calls: int
    most_bytes: int
    days_kept: int | None
    """For how long after a batch is submitted its results can be fetched. None if they do not expire."""
    proves_ownership: bool
    """Whether what `find` gives is surely ours. If not, only the ids in its results can tell."""
    ready = False
    """Whether the capability checks have run, on which the bodies that `line` writes depend."""

    @abstractmethod
    def exists(self) -> bool:
        """Whether the host has this API at all. It costs nothing to ask."""

    @abstractmethod
    def line(self, call: Call) -> bytes:
        """The call's line in a batch's file."""

    @abstractmethod
    def prepare(self, file: IO[bytes]) -> str:
        """Do the steps that cost nothing, such as an upload. Returns a ticket by which the batch can be found again."""

    @abstractmethod
    def create(self, file: IO[bytes], token: str, ticket: str) -> RemoteBatch:
        """Create the batch. This costs money, so it is never retried.

        After any error but `NotCreated`, the batch may exist all the same.
        """

    @abstractmethod
    def find(self, token: str, ticket: str, calls: int) -> list[str]:
        """The ids of the batches that may have come of a `create` whose answer was lost."""

    @abstractmethod
    def status(self, batch: str) -> RemoteBatch: ...

    @abstractmethod
    def cancel(self, batch: str) -> RemoteBatch: ...

    @abstractmethod
    def download(self, remote: RemoteBatch, file: IO[bytes]) -> None:
        """Write the results of a batch that has ended."""

    @abstractmethod
    def results(self, file: IO[bytes], request_of: Callable[[str], Request | None]) -> Iterator[BatchResult]:
        """Parse downloaded results.

        A damaged line is skipped, and the result of a call whose request is not known has only its key.
        """

    @abstractmethod
    def delete(self, path: str) -> None:
        """Remove one of `RemoteBatch.kept`. It is tried once, and raises `Outage` if a later try may work."""

    def tidy(self, ticket: str) -> None:  # noqa: B027
        """Remove what `prepare` left at the provider."""

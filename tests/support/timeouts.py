"""Time limits that pass when a test says so, since on a busy machine a short one would also catch prompt replies."""

import asyncio
from contextlib import asynccontextmanager


class Timeouts:
    """Stands in for `asyncio.timeout`, for a judge that makes one call at a time."""

    def __init__(self, monkeypatch):
        self.expired = []
        """The seconds that each expired limit was set to."""
        self._real = asyncio.timeout
        monkeypatch.setattr(asyncio, "timeout", self._timeout)

    @asynccontextmanager
    async def _timeout(self, seconds):
        async with self._real(None) as timeout:
            self._latest = asyncio.get_running_loop(), timeout, seconds
            yield timeout

    def expire(self):
        """Let the limit of the call in flight pass. Any thread may call this."""
        loop, timeout, seconds = self._latest
        self.expired.append(seconds)
        loop.call_soon_threadsafe(timeout.reschedule, 0)

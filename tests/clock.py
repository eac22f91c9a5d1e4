"""An event loop whose clock jumps ahead whenever it would wait for a timer."""

import asyncio
import selectors


class _Selector(selectors.DefaultSelector):
    now = 0.0

    def select(self, timeout=None):
        if timeout is None:  # No timer is set, so only another thread can wake the loop.
            return super().select()
        self.now += timeout
        return super().select(0)


class FakeLoop(asyncio.SelectorEventLoop):
    def __init__(self):
        self._clock = _Selector()
        super().__init__(self._clock)

    def time(self):
        return self._clock.now


def on_fake_clock(coroutine):
    with asyncio.Runner(loop_factory=FakeLoop) as runner:
        return runner.run(coroutine)


def now():
    return asyncio.get_running_loop().time()

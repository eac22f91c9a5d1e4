"""The window, the throttle, the budget, the journal and the halt, each alone on a fake clock."""

import asyncio
import gc
from random import Random

import pytest

from gca.engine.log.events import RunStopped
from gca.engine.log.journal import Journal
from gca.engine.log.store import Store
from gca.engine.log.streams import StreamWriter
from gca.engine.run.collector import FEW_COLLECTIONS
from gca.engine.run.guards.budget import Budget
from gca.engine.run.halt import Halt, Halted
from gca.engine.run.pacing import Caps, Slots, Throttle, Window
from gca.protocol.errors import StoreError
from tests.clock import now, on_fake_clock


def test_slots_are_given_in_order_and_skip_a_waiter_that_left():
    async def scenario():
        slots, served = Slots(1), []

        async def use(name):
            async with slots:
                served.append((name, now()))
                await asyncio.sleep(10)

        tasks = [asyncio.create_task(use(name)) for name in "abc"]
        await asyncio.sleep(1)
        tasks[1].cancel()
        await asyncio.wait(tasks)
        return served

    assert on_fake_clock(scenario()) == [("a", 0), ("c", 10)]


def test_requests_a_minute_are_spaced_evenly():
    async def scenario():
        (caps := Caps(Halt())).tighten(None, 30)

        async def send():
            await caps.wait_turn()
            return now()

        return await asyncio.gather(*(send() for _ in range(4)))

    assert on_fake_clock(scenario()) == [0, 2, 4, 6]


def test_a_throttling_endpoint_is_paced_until_it_has_been_calm():
    async def scenario():
        throttle = Throttle(8, Halt())
        for _ in range(11):
            throttle.note(throttled=True)
        during = throttle.paced, throttle.slots.limit
        await asyncio.sleep(2.1)
        for _ in range(100):
            throttle.note(throttled=False)
        return during, (throttle.paced, throttle.slots.limit)

    assert on_fake_clock(scenario()) == ((True, 1), (False, 8))


def test_a_throttle_forgets_its_strain_after_a_minute_of_rest():
    async def scenario():
        throttle = Throttle(8, Halt())
        for _ in range(40):
            throttle.note(throttled=True)
        await asyncio.sleep(90)
        for _ in range(5):
            await throttle.wait_turn(0)
        return now()

    assert on_fake_clock(scenario()) == 90


@pytest.mark.parametrize(("others_accepted", "waited"), [(0, 30), (12, 5)])
def test_a_throttled_call_waits_until_the_endpoint_has_room(others_accepted, waited):
    async def scenario():
        throttle = Throttle(8, Halt())
        throttle.note(throttled=True)
        waiting = asyncio.create_task(throttle.wait_for_room(30))
        await asyncio.sleep(4.9)
        for _ in range(others_accepted):
            throttle.note(throttled=False)
        await waiting
        return now()

    assert on_fake_clock(scenario()) == waited


@pytest.mark.parametrize(
    ("slots", "seconds", "calls"),
    [(1, 5, 600), (1, 40, 600), (8, 5, 2000), (64, 2, 6000), (500, 0.5, 30000)],
)
def test_a_window_fills_a_server_that_queues_and_never_meets_the_timeout(slots, seconds, calls):
    async def scenario():
        window, server, taken = Window(1, timeout=180), asyncio.Semaphore(slots), []
        luck = Random(0)

        async def session():
            for _ in range(calls // 500):
                async with window.slots:
                    started, left = now(), window.leave()
                    await asyncio.sleep(luck.random() / 100)  # Requests overtake each other.
                    async with server:
                        await asyncio.sleep(seconds)
                    taken.append(now() - started)
                    window.land()
                    window.note(taken[-1], left)

        await asyncio.gather(*(session() for _ in range(500)))
        return len(taken) * seconds / slots / now(), max(taken)

    filled, longest = on_fake_clock(scenario())
    assert filled > 0.9 and longest < 120


def test_a_call_that_does_not_fit_the_budget_waits_for_those_in_flight():
    async def scenario():
        halt, started = Halt(), []
        budget = Budget(10, 1, halt)

        async def call(most, cost):
            await budget.hold(most)
            started.append(now())
            await asyncio.sleep(60)
            budget.settle(most, cost)

        ends = await asyncio.gather(*(call(4, 2) for _ in range(4)), return_exceptions=True)
        return started, [type(end) for end in ends[2:]], halt.reason

    started, ends, reason = on_fake_clock(scenario())
    assert (started, ends) == ([0, 0, 60], [type(None), Halted])
    assert "$7.0000 is counted" in reason


def test_a_provider_that_charged_above_the_ceiling_is_expected_to_again():
    async def scenario():
        budget = Budget(5, 0, Halt())
        await budget.hold(1)
        budget.settle(1, 3)
        await budget.hold(1)

    with pytest.raises(Halted):
        on_fake_clock(scenario())


def test_a_stop_cuts_a_wait_short_and_keeps_its_first_reason():
    async def scenario():
        halt = Halt()
        asyncio.get_running_loop().call_later(5, halt.stop, "first")
        await halt.sleep(2)
        with pytest.raises(Halted):
            await halt.sleep(600)
        halt.stop("second")
        return now(), halt.reason

    assert on_fake_clock(scenario()) == (5, "first")


class CountingStore(Store):
    def __init__(self):
        super().__init__("gca.db", create=True)
        self.commits = []

    def append(self, rows, texts=()):
        super().append(rows, texts)
        self.commits.append(len(rows))


def test_many_waiters_share_a_commit_and_one_that_leaves_takes_nothing_with_it():
    async def scenario(store):
        journal, writer = Journal(store), StreamWriter("stream")
        waits = []

        async def wait():
            await journal.commit()

        for _ in range(50):
            journal.append(writer, RunStopped(reason=None))
            waits.append(asyncio.create_task(wait()))
        await asyncio.sleep(0)
        waits.pop(0).cancel()
        await asyncio.gather(*waits)
        assert (len(store.records("stream")), now()) == (50, 0)
        journal.append(writer, RunStopped(reason=None))
        await journal.close()
        return now()

    with CountingStore() as store:
        assert 0 < on_fake_clock(scenario(store)) <= 0.001  # It lingers after a busy commit.
        assert store.commits == [50, 1]


def test_after_a_failed_commit_nothing_more_is_written():
    async def scenario(store):
        journal = Journal(store)
        for writer in (out_of_order, StreamWriter("sound")):
            journal.append(writer, RunStopped(reason=None))
            with pytest.raises(StoreError, match="appended in order"):
                await journal.commit()

    out_of_order = StreamWriter("stream")
    out_of_order.version = 5
    with CountingStore() as store:
        on_fake_clock(scenario(store))
        assert store.position() == 0


def test_an_event_that_cannot_be_written_ends_its_stream_and_spares_the_others():
    async def scenario(store):
        journal, spoilt = Journal(store), StreamWriter("spoilt")
        journal.append(spoilt, RunStopped.model_construct(reason="\ud800"))
        journal.append(spoilt, RunStopped(reason=None))
        journal.append(StreamWriter("sound"), RunStopped(reason=None))
        with pytest.raises(TypeError):
            await journal.commit()

    with CountingStore() as store:
        on_fake_clock(scenario(store))
        assert (len(store.records("spoilt")), len(store.records("sound"))) == (0, 1)


@pytest.mark.parametrize(("before", "inside"), [(700, 1_000_000), (0, 0), (10**7, 10**7)])
def test_collections_are_deferred_until_the_last_user_leaves(before, inside):
    usual = gc.get_threshold()
    gc.set_threshold(before)
    with FEW_COLLECTIONS:
        with FEW_COLLECTIONS:
            pass
        during = gc.get_threshold()[0]
    after = gc.get_threshold()
    gc.set_threshold(*usual)
    assert (during, after) == (inside, (before, *usual[1:]))

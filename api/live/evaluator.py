"""A long-lived evaluator, for any number of calls from any thread or event loop."""

import asyncio
import os
import threading
from collections.abc import Awaitable, Callable, Mapping, Sequence
from concurrent.futures import Future
from functools import partial
from typing import TYPE_CHECKING, Any, Self, TypeVar, Unpack, cast

from gca.api.live.outcomes import Played, Scored
from gca.api.opening import PathLike, store_path
from gca.api.options import Options
from gca.api.reading import results
from gca.engine.models.functions import Function
from gca.engine.planning.settings import load_settings
from gca.projections.analysis.results import Results
from gca.projections.tables.rows import LineRow
from gca.protocol.errors import BadInput
from gca.protocol.scenes import Scene

if TYPE_CHECKING:
    from gca.api.live.desk import Desk
    from gca.api.live.host import Host

T = TypeVar("T")
Lines = Sequence[Mapping[str, str] | LineRow]
Actor = Function | str | Mapping[str, Any]


class Evaluator:
    """Scores transcripts and plays scenes, as sessions of one evaluation that grows.

    It takes the settings of `run`. Use it in an `async with` or a `with`; or else it opens at its
    first call. A copy in another process, by pickle or fork, has an evaluation of its own.
    """

    def __init__(
        self,
        *,
        db: PathLike | None = None,
        config: PathLike | None = None,
        **options: Unpack[Options],
    ) -> None:
        self._db = store_path(db).absolute()
        self._settings = load_settings(config, options)
        self._again = partial(Evaluator, db=self._db, config=config, **options)
        self._lock = threading.Lock()
        self._hosts: dict[int, Host] = {}
        """By process."""
        self._id: str | None = None

    def __reduce__(self) -> tuple[Callable[[], "Evaluator"], tuple[()]]:
        return self._again, ()

    @property
    def id(self) -> str:
        """Its evaluation's."""
        return self._id or self._submit(self._identify).result()

    async def score(self, scene: str | Scene, lines: Lines) -> Scored:
        """Judge a transcript: a `speaker` and a `text` for each line.

        Raises `SessionFailed` if this one has no score, and `Stopped` if no more can have one.
        """
        return await asyncio.wrap_future(self._score(scene, lines, asyncio.get_running_loop()))

    async def play(
        self, scene: str | Scene, actor: Actor | None = None, *, character: str | None = None
    ) -> Played:
        """Play a scene and judge it. The Evaluator's own actor plays whom `actor` does not.

        An async function runs on the loop that awaits this.
        """
        home = asyncio.get_running_loop()
        return cast(Played, await asyncio.wrap_future(self._play(scene, actor, character, home)))

    def score_blocking(self, scene: str | Scene, lines: Lines) -> Scored:
        return _waited(self._score(scene, lines, None))

    def play_blocking(
        self, scene: str | Scene, actor: Actor | None = None, *, character: str | None = None
    ) -> Played:
        return cast(Played, _waited(self._play(scene, actor, character, None)))

    def results(self) -> Results:
        """Of all its sessions so far. It blocks."""
        return results(self.id, db=self._db)

    def close(self) -> None:
        """Let the calls in flight land, and start no others."""
        if host := self._hosts.get(os.getpid()):
            host.close().result()

    def __enter__(self) -> Self:
        try:
            self._submit(self._identify).result()
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return await asyncio.to_thread(self.__enter__)

    async def __aexit__(self, *_: object) -> None:
        await asyncio.wrap_future(self._hosts[os.getpid()].close())

    async def _identify(self, desk: "Desk") -> str:
        self._id = desk.evaluation.id
        return self._id

    def _score(
        self, scene: str | Scene, lines: Lines, home: asyncio.AbstractEventLoop | None
    ) -> Future[Scored]:
        wanted = _id_of(scene)
        return self._submit(lambda desk: desk.score(wanted, lines, home))

    def _play(
        self,
        scene: str | Scene,
        actor: Actor | None,
        character: str | None,
        home: asyncio.AbstractEventLoop | None,
    ) -> Future[Scored]:
        wanted = _id_of(scene)
        return self._submit(lambda desk: desk.play(wanted, actor, character, home))

    def _submit(self, job: "Callable[[Desk], Awaitable[T]]") -> Future[T]:
        with self._lock:
            if (process := os.getpid()) not in self._hosts:
                from gca.api.live.desk import Desk  # The HTTP stack is slow to import.
                from gca.api.live.host import Host

                self._id, self._hosts[process] = None, Host(Desk(self._settings, self._db))
                self._hosts[process].submit(self._identify)
        return self._hosts[process].submit(job)


def _id_of(scene: object) -> str:
    if not isinstance(scene, str | Scene):
        raise BadInput(f"A scene is given by its id, and not as {type(scene).__name__}.")
    return scene if isinstance(scene, str) else scene.id


def _waited(future: Future[T]) -> T:
    try:
        return future.result()
    finally:
        future.cancel()  # After Ctrl-C, the session starts no more calls.

"""A long-lived evaluator, for any number of calls from any thread or event loop."""

import asyncio
import threading
import weakref
from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Self, Unpack, cast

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

Lines = Sequence[Mapping[str, str] | LineRow]
Actor = Function | str | Mapping[str, Any]
Loop = asyncio.AbstractEventLoop
Job = Callable[["Desk"], Awaitable[Scored]]


class Evaluator:
    """Scores transcripts and plays scenes, as sessions of one evaluation that grows.

    It takes the settings of `run`. Use it in an `async with` or a `with`; or else it opens at its
    first call. A pickled copy has an evaluation of its own, and so has one forked before it opened.
    """

    def __init__(
        self,
        *,
        db: PathLike | None = None,
        config: PathLike | None = None,
        **options: Unpack[Options],
    ) -> None:
        self._db = store_path(db).resolve()
        self._settings = load_settings(config, options)
        self._again = partial(Evaluator, db=self._db, config=config, **options)
        self._lock = threading.Lock()
        self._opened: Host | None = None

    def __reduce__(self) -> tuple[Callable[[], "Evaluator"], tuple[()]]:
        return self._again, ()

    @property
    def id(self) -> str:
        """Its evaluation's."""
        return self._host().id()

    async def score(self, scene: str | Scene, lines: Lines) -> Scored:
        """Judge a transcript: a `speaker` and a `text` for each line.

        Raises `SessionFailed` if this one has no score, and `Stopped` if no more can have one.
        """
        job = _scoring(scene, lines, asyncio.get_running_loop())
        return await asyncio.wrap_future(self._host().submit(job))

    async def play(
        self, scene: str | Scene, actor: Actor | None = None, *, character: str | None = None
    ) -> Played:
        """Play a scene and judge it. The Evaluator's own actor plays whom `actor` does not.

        An async function runs on the loop that awaits this.
        """
        job = _playing(scene, actor, character, asyncio.get_running_loop())
        return cast(Played, await asyncio.wrap_future(self._host().submit(job)))

    def score_blocking(self, scene: str | Scene, lines: Lines) -> Scored:
        return self._host().wait(_scoring(scene, lines, None))

    def play_blocking(
        self, scene: str | Scene, actor: Actor | None = None, *, character: str | None = None
    ) -> Played:
        return cast(Played, self._host().wait(_playing(scene, actor, character, None)))

    def results(self) -> Results:
        """Of all its sessions so far. It blocks."""
        return results(self.id, db=self._db)

    def close(self) -> None:
        """Let the calls in flight land, and start no others."""
        if self._opened:
            self._opened.close().result()

    def __enter__(self) -> Self:
        try:
            self._host().wait(lambda desk: desk.identify())
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        try:
            return await asyncio.to_thread(self.__enter__)
        except asyncio.CancelledError:  # The thread opens it all the same.
            self._host().close()
            raise

    async def __aexit__(self, *_: object) -> None:
        await asyncio.wrap_future(self._host().close())

    def _host(self) -> "Host":
        with self._lock:
            if not self._opened:
                from gca.api.live.desk import Desk  # The HTTP stack is slow to import.
                from gca.api.live.host import Host

                self._opened = Host(Desk(self._settings, self._db))
                weakref.finalize(self, self._opened.close).atexit = False
        return self._opened


def _scoring(scene: str | Scene, lines: Lines, home: Loop | None) -> Job:
    wanted = _id_of(scene)
    return lambda desk: desk.score(wanted, lines, home)


def _playing(
    scene: str | Scene, actor: Actor | None, character: str | None, home: Loop | None
) -> Job:
    wanted = _id_of(scene)
    return lambda desk: desk.play(wanted, actor, character, home)


def _id_of(scene: object) -> str:
    if not isinstance(scene, str | Scene):
        raise BadInput(f"A scene is given by its id, and not as {type(scene).__name__}.")
    return scene if isinstance(scene, str) else scene.id

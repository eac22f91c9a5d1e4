"""An evaluation that its driver adds to, a session at a time, for as long as it likes."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from gca.engine.log.events import PlanExtended
from gca.engine.log.plan import MAX_SESSIONS, Given, Guest, Model, Roster, SceneEntry, SessionEntry
from gca.engine.log.store import Store, text_hash
from gca.engine.sessions.evaluation import MAX_TEXT_BYTES, Evaluation
from gca.protocol.errors import BadInput, Stopped
from gca.protocol.languages import Language, as_read
from gca.protocol.names import Role
from gca.protocol.scenes import Scene


class Submission(NamedTuple):
    """A scene, and either its transcript or who is to act in it."""

    scene: Scene
    text: bytes
    language: Language | None
    given: Given | None = None
    guest: Guest | None = None


class Growing(Evaluation):
    """It holds only the sessions in hand, so `sessions` stays empty and its memory stays flat.

    It reads nothing back from the store, where its events may not have landed yet.
    """

    _STAGES_KEPT = 256

    def __init__(self, store: Store, evaluation_id: str) -> None:
        super().__init__(store, evaluation_id)
        self._in_hand: dict[int, tuple[SessionEntry, Given | None]] = {}
        self._positions: dict[str, int] = {}
        self._loaded: list[Scene] = []
        self._runs: Counter[int] = Counter()
        self._count = 0

    def take_on(self, models: Mapping[Role, Model]) -> PlanExtended:
        self._take_on(models)
        self._stages.cache_clear()
        return PlanExtended(added=Roster(scenes=[], sessions=[]), models=dict(models))

    def enrol(self, submission: Submission) -> tuple[int, PlanExtended, dict[str, bytes]]:
        """The session's number, the event that adds it, and the texts that this names."""
        scene, text, language, given, guest = submission
        if self._count >= MAX_SESSIONS:
            raise Stopped(f"An evaluation holds {MAX_SESSIONS:,} sessions at most. Open another.")
        texts, scenes, key = {}, [], None
        if given:
            if len(stored := given.model_dump_json().encode()) > MAX_TEXT_BYTES:
                raise BadInput(f"The transcript is over {MAX_TEXT_BYTES >> 20} MiB.")
            texts[key := text_hash(stored)] = stored
        if scene.id not in self._positions:
            self._positions[scene.id] = len(self.scenes)
            scenes = [SceneEntry(id=scene.id, text=text_hash(text), language=language)]
            texts[scenes[0].text] = text
            self._loaded.append(as_read(scene, language))
            self.scenes += scenes
        position = self._positions[scene.id]
        self._runs[position] += 1
        self._count += 1
        entry = SessionEntry(scene=position, run=self._runs[position], given=key, guest=guest)
        self._in_hand[self._count] = entry, given
        return self._count, PlanExtended(added=Roster(scenes=scenes, sessions=[entry])), texts

    def forget(self, number: int) -> None:
        del self._in_hand[number]

    def entry(self, number: int) -> SessionEntry:
        return self._in_hand[number][0]

    def given(self, number: int) -> Given | None:
        return self._in_hand[number][1]

    def _scene(self, position: int) -> Scene:
        return self._loaded[position]

"""Scene files: a JSON list, one JSON object, or JSON Lines."""

import json
from typing import Any, NamedTuple

from gca.engine.sources.files import json_values
from gca.engine.sources.kinds import SCENES, json_kind
from gca.protocol.errors import BadInput
from gca.protocol.scenes import Scene, parse_scene

MAX_SCENE_BYTES = 2 * 1024 * 1024
MAX_SCENE_NESTING = 50
MAX_DIALOGUE_CHARS = 500_000
"""ROUGE-L takes time in proportion to the dialogue's length times the transcript's."""


class LoadedScene(NamedTuple):
    scene: Scene
    text: bytes
    """The scene's JSON with every key that it came with. This is what gets stored."""
    where: str


def load_scene(value: Any, where: str) -> LoadedScene:
    scene = parse_scene(value, where)
    level = [value]
    for _ in range(MAX_SCENE_NESTING):
        inner = (v.values() if type(v) is dict else v for v in level if type(v) in (dict, list))
        if not (level := [item for items in inner for item in items]):
            break
    else:
        raise BadInput(f"{where}: it nests more than {MAX_SCENE_NESTING} levels deep.")
    if (spoken := sum(len(line.message) for line in scene.dialogues)) > MAX_DIALOGUE_CHARS:
        raise BadInput(
            f"{where}: dialogues has {spoken:,} characters, over the limit of "
            f"{MAX_DIALOGUE_CHARS:,} for a judge's prompt. Split the scene."
        )
    # A lone surrogate, in a key that gca does not read, becomes its JSON escape.
    compact = json.dumps(value, separators=(",", ":"), ensure_ascii=False)
    text = compact.encode(errors="backslashreplace")
    if len(text) > MAX_SCENE_BYTES:
        raise BadInput(f"{where}: it is over the limit of {MAX_SCENE_BYTES >> 20} MiB a scene.")
    return LoadedScene(scene, text, where)


def read_scenes(text: str, name: object) -> list[LoadedScene]:
    scenes: dict[str, LoadedScene] = {}
    for value, line in json_values(text, name):
        listed = isinstance(value, list)
        for item in value if listed else [value]:
            if not scenes and (kind := json_kind(item)) not in (None, SCENES):
                raise BadInput(
                    f"{name} is {kind}. A file of scenes is laid out as CoSER's "
                    "data/test/test_set.json is."
                )
            place = f"scene {len(scenes) + 1}" + ("" if listed else f" (line {line})")
            loaded = load_scene(item, f"{name}, {place}")
            if scenes.setdefault(loaded.scene.id, loaded) is not loaded:
                raise BadInput(
                    f"{loaded.where}: an earlier scene has the id {loaded.scene.id!r} too. "
                    "Give one of them another i_c."
                )
    if not scenes:
        raise BadInput(f"{name} holds no scenes.")
    return list(scenes.values())

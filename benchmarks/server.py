"""The loopback server that both tools call, run as a process of its own.

Replies are random walks over the word pairs in the scenes' dialogue. So they are as varied as real
prose, and no two are alike: nothing is gained by remembering one.
"""

import json
import sys
from collections import defaultdict
from itertools import pairwise
from pathlib import Path
from random import Random

import orjson
from aiohttp import web

from benchmarks.service import Desk, Service
from benchmarks.workload import ROUNDS
from gca.engine.models.identity import HEADER, Identity
from gca.engine.simulator.replies import Said, cast_in
from gca.engine.simulator.server import completion, serve

WORDS_A_LINE = 60
FLAWS, WORDS_A_FLAW = 4, 35


class Prose:
    def __init__(self, scenes: Path) -> None:
        lines = [
            d["message"] for s in json.loads(scenes.read_text("utf-8")) for d in s["dialogues"]
        ]
        words = " ".join(lines).split()
        following = defaultdict(list)
        for word, after in pairwise([*words, words[0]]):
            following[word].append(after)
        # One long walk, made once, keeps the server from being what the benchmark measures.
        luck, walk = Random(0), [words[0]]
        for _ in range(2_000_000):
            walk.append(luck.choice(following[walk[-1]]))
        self._walk = tuple(walk)  # The garbage collector would search a list again and again.

    def say(self, luck: Random, words: int) -> str:
        starts = [luck.randrange(len(self._walk) - words) for _ in range(5)]
        return " ".join(word for at in starts for word in self._walk[at : at + words // 5])


def main(scenes: Path, service: Service) -> None:
    prose, desk = Prose(scenes), Desk(service)

    async def respond(request: web.BaseRequest) -> web.StreamResponse:
        raw = await request.content.read()
        who, asked = Identity.parse(request.headers[HEADER]), orjson.loads(raw)
        if not desk.admits(len(raw) // 4):
            return web.json_response({"error": {"message": "Rate limit reached"}}, status=429)
        luck = Random(hash(who[:4]))
        if who.role == "judge":
            flaws = [
                {
                    "instance": prose.say(luck, WORDS_A_FLAW),
                    "type": "Tone",
                    "severity": luck.randint(1, 5),
                }
                for _ in range(FLAWS)
            ]
            text = json.dumps({who.about: {"flaws": flaws}}, indent=2)
        elif who.role == "nsp":
            cast, played = cast_in(asked["messages"][0]["content"]), who.call // 2 + 1
            text = "<END CHAT>" if played >= ROUNDS else cast[played % len(cast)]
        else:
            text = f"{who.about}: {prose.say(luck, WORDS_A_LINE)}"
        await desk.work(*who[:4])
        return completion(Said(text), asked["model"], len(raw))

    with serve(respond) as url:
        print(url, flush=True)
        sys.stdin.read()  # Until the benchmark closes it.


if __name__ == "__main__":
    main(Path(sys.argv[1]), Service(*json.loads(sys.argv[2])))

"""The simulated model's HTTP server."""

import asyncio
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from random import Random

import orjson
from aiohttp import web

from gca.engine.log.plan import Simulation
from gca.engine.loops import new_loop
from gca.engine.models.identity import HEADER, Identity
from gca.engine.models.providers import SIMULATED
from gca.engine.simulator.errors import ERRORS, Handler
from gca.engine.simulator.replies import Said, reply_to

_BYTES_PER_TOKEN = 4


def completion(said: Said, model: str, request_size: int) -> web.Response:
    message = {"role": "assistant", "content": said.content}
    tokens_in = request_size // _BYTES_PER_TOKEN
    tokens_out = len(said.content or "") // _BYTES_PER_TOKEN
    body = {
        "object": "chat.completion",
        "model": model,
        "system_fingerprint": SIMULATED,
        "choices": [{"index": 0, "message": message, "finish_reason": said.finish}],
        "usage": {
            "prompt_tokens": tokens_in,
            "completion_tokens": tokens_out,
            "total_tokens": tokens_in + tokens_out,
        },
    }
    return web.Response(body=orjson.dumps(body), content_type="application/json")


def simulated_model(simulation: Simulation) -> Handler:
    async def respond(request: web.BaseRequest) -> web.StreamResponse:
        raw = await request.content.read()
        try:
            who = Identity.parse(request.headers[HEADER])
            asked = orjson.loads(raw)
            model, texts = asked["model"], [message["content"] for message in asked["messages"]]
        except (ValueError, LookupError, TypeError):
            error = {"message": f"The simulated model takes chat requests with gca's {HEADER}."}
            return web.json_response({"error": error}, status=400)
        if simulation.latency:
            await asyncio.sleep(simulation.latency)
        if simulation.errors and (luck := Random(who.header()[1])).random() < simulation.errors:
            return await luck.choice(ERRORS)(request)
        return completion(reply_to(who, model, texts, simulation), model, len(raw))

    return respond


@contextmanager
def serve(handler: Handler, port: int = 0) -> Iterator[str]:
    """Answer on loopback, from a thread, for the length of the block. Yields the base URL."""
    listener = socket.create_server(("127.0.0.1", port), backlog=4096)
    loop = new_loop()
    finished = asyncio.Event()

    async def run() -> None:
        runner = web.ServerRunner(web.Server(handler, access_log=None), shutdown_timeout=0.05)
        await runner.setup()
        await web.SockSite(runner, listener, backlog=4096).start()
        await finished.wait()
        await runner.cleanup()

    def work() -> None:
        with asyncio.Runner(loop_factory=lambda: loop) as runner:
            runner.run(run())

    url = f"http://127.0.0.1:{listener.getsockname()[1]}/v1"
    thread = threading.Thread(target=work, name="gca-simulator", daemon=True)
    thread.start()
    try:
        yield url
    finally:
        loop.call_soon_threadsafe(finished.set)
        thread.join()

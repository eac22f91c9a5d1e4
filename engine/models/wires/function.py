"""A Python call. Its request is a chat completion's, and its response is what the function gave."""

from gca.engine.log.events import Tokens
from gca.engine.log.plan import Model
from gca.engine.models.wires import Decoded
from gca.engine.models.wires.bodies import as_object, count, own_cost, parse, text_in
from gca.engine.models.wires.chat import ChatCompletions
from gca.protocol.play.text import well_formed
from gca.protocol.reading import Content

PYTHON_CALL = "python-1"


class PythonCall(ChatCompletions):
    def decode(self, status: int, body: bytes, model: Model) -> Decoded:
        given = as_object(parse(body))
        if type(given.get("text")) is not str:
            detail = f"{model.model} raised {well_formed(text_in(given.get('raised')))[:300]}"
            return Decoded("rejected", code="raised", detail=detail)
        used = Tokens(count(given.get("input_tokens")), 0, count(given.get("output_tokens")), 0)
        content = Content(given["text"], given.get("truncated") is True)
        return Decoded("reply", content, tokens=used if any(used) else None, cost=own_cost(given))

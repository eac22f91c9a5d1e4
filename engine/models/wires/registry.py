"""The wires that gca has, by the names that a log records. None is ever removed."""

from gca.engine.models.wires import Wire
from gca.engine.models.wires.chat import ChatCompletions
from gca.engine.models.wires.function import PYTHON_CALL, PythonCall
from gca.engine.models.wires.messages import Messages
from gca.engine.models.wires.table import Table, read_table

_TABLES = {name: read_table(name) for name in ("chat-1", "chat-2", "messages-1")}

WIRES: dict[str, Wire] = {
    "chat-1": ChatCompletions(_TABLES["chat-1"]),
    "chat-2": ChatCompletions(_TABLES["chat-2"]),
    "messages-1": Messages(_TABLES["messages-1"]),
    PYTHON_CALL: PythonCall(_TABLES["chat-2"]),
}


def table_of(wire: str) -> Table:
    """A wire with no table of its own is reached as chat completions are."""
    return _TABLES.get(wire, _TABLES["chat-2"])

"""The page: a template with its styles, scripts and data inside it."""

import base64
import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from graphlib import TopologicalSorter
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from gca.projections.report.content import ReplayStatus, content, script_json
from gca.projections.report.notices import notices
from gca.projections.tables.view import View

_FOLDER = Path(__file__).parent
_LIBRARY = "chartjs-4.6.4.umd.min.js"
_STYLES = ("base.css", "parts.css", "overview.css", "sessions.css", "print.css")
_IMPORT = re.compile(r' from "\./([^"]+)";$', re.MULTILINE)


class _Module(NamedTuple):
    url: str
    integrity: str


def render(views: Sequence[View], replays: Mapping[str, ReplayStatus], db: str) -> str:
    """`replays` is by evaluation id. `db` names the store, for the commands that the page shows."""
    data = content(views, replays, db)
    style = "\n".join(map(_read, _STYLES))
    # With its developer tools open, a browser would ask for the source map.
    library = _read(_LIBRARY).partition("//# sourceMappingURL")[0]
    modules = _modules()
    import_map = json.dumps({"imports": {name: module.url for name, module in modules.items()}})
    hashes = [_hash(library), _hash(import_map), *(module.integrity for module in modules.values())]
    scripts = " ".join(f"'{each}'" for each in hashes)
    templates = Environment(
        loader=FileSystemLoader(_FOLDER / "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return templates.get_template("report.html").render(
        evaluations=data["evaluations"],
        notices=notices(data["evaluations"]),
        data=script_json(data),
        style=style,
        library=library,
        import_map=import_map,
        modules=modules.values(),
        policy=(
            f"default-src 'none'; script-src {scripts}; style-src '{_hash(style)}'; "
            "img-src data:; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
        ),
        version=version("gca-engine"),
        written=datetime.now(UTC),
    )


def _modules() -> dict[str, _Module]:
    """Our scripts by file name, each after those that it imports. A cycle raises `CycleError`.

    The policy admits a module by the hash on its own script element, so that element must come
    before any import of it. Hashes in the import map would need no order, but WebKit does not
    match those against the policy.
    """
    names = sorted(file.name for file in (_FOLDER / "static").glob("*.js"))
    sources = {name: _read(name) for name in names if name != _LIBRARY}
    imports = {name: _IMPORT.findall(source) for name, source in sources.items()}
    order = TopologicalSorter(imports).static_order()
    return {name: _module(name, sources[name]) for name in order}


def _module(name: str, source: str) -> _Module:
    # Nothing is relative to a data: URL, so imports use the bare names of the import map.
    source = _IMPORT.sub(r' from "\1";', source)
    source += f"//# sourceURL={name}\n"  # Its name in a browser's developer tools.
    url = f"data:text/javascript;base64,{base64.b64encode(source.encode()).decode()}"
    return _Module(url, _hash(source))


def _read(name: str) -> str:
    return (_FOLDER / "static" / name).read_text(encoding="utf-8")


def _hash(source: str) -> str:
    return f"sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}"

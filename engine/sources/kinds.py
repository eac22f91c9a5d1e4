"""What a file is, to tell a user who gave the wrong one."""

from typing import Any

SCENES = "a file of scenes, which `gca run --scenes` takes"
SIMULATION = "a simulation file, which `gca import` takes"

_BY_START = {
    b"SQLite format 3\0": "an SQLite database, such as a store of gca's, which --db takes",
    b"\x28\xb5\x2f\xfd": "compressed with Zstandard, as gca's bundles are",
    b"\x1f\x8b": "compressed with gzip",
    b"PK\x03\x04": "a zip archive or a spreadsheet",
    b"PAR1": "a Parquet file",
}
_BY_KEYS = {
    ("speaking_characters_w_env",): SCENES,
    ("circumstance", "simulation"): SIMULATION,
    ("cases",): "an evaluation file, which `gca import` takes after its simulation file",
    ("plots",): "one of CoSER's book files, with a whole book's plots",
    ("id", "ood"): "CoSER's list of held-out plots",
    ("summary", "conversation"): "a list of plots",
    ("title", "content"): "the text of a book",
    ("conversations",): "training data in the ShareGPT format",
}


def binary_kind(data: bytes) -> str | None:
    return next((kind for start, kind in _BY_START.items() if data.startswith(start)), None)


def json_kind(entry: Any) -> str | None:
    """By the file's first entry."""
    keys = entry.keys() if isinstance(entry, dict) else ()
    return next((kind for marks, kind in _BY_KEYS.items() if {*marks} <= {*keys}), None)

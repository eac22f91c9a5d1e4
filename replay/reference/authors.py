"""Starting and talking to the process that runs the authors' code."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import regex

from gca.engine.sources.pinned_files import from_checkout
from gca.engine.sources.pins import PINS
from gca.protocol.errors import BadInput, Mismatch
from gca.protocol.rules import Rules


def read_sources(checkout: Path, rules: Rules) -> dict[str, str]:
    """Their modules by name, each checked against its pin."""
    if not rules.reference:
        raise BadInput(f"The protocol {rules.name} has no code of the authors' to compare with.")
    return {m: from_checkout(checkout, PINS[pin]).decode() for m, pin in rules.reference.items()}


class Authors:
    def __init__(self, sources: dict[str, str], departures: Sequence[str]) -> None:
        self._set_up = {"sources": sources, "departures": departures}
        self._folder = tempfile.TemporaryDirectory(prefix="gca-reference-")
        self._log = Path(self._folder.name, "stderr.txt")
        self._process: subprocess.Popen[bytes] | None = None

    def close(self) -> None:
        self._stop()
        self._folder.cleanup()

    def run(self, job: dict[str, Any]) -> dict[str, Any]:
        lines = [job] if self._process else [self._set_up, job]
        process = self._process = self._process or self._start()
        assert process.stdin and process.stdout
        with suppress(BrokenPipeError):
            process.stdin.writelines(json.dumps(line).encode() + b"\n" for line in lines)
            process.stdin.flush()
        if not (answer := process.stdout.readline()):
            self._stop()
            said = " ".join(self._log.read_text("utf-8", "replace").split())[-300:]
            raise Mismatch("reference", f"the authors' code timed out or ended its process: {said}")
        made: dict[str, Any] = json.loads(answer)
        return made

    def _start(self) -> subprocess.Popen[bytes]:
        # It gets no keys and no proxies, only the way to `regex`, which their code uses.
        environment = {"PYTHONPATH": str(Path(regex.__file__).parents[1])}
        environment |= {
            k: os.environ[k] for k in ("SYSTEMROOT", "LD_LIBRARY_PATH") if k in os.environ
        }
        script = Path(__file__).with_name("authors_process.py")
        with self._log.open("wb") as log:
            return subprocess.Popen(
                [sys.executable, "-B", "-P", "-X", "utf8", "-W", "ignore", str(script)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                cwd=self._folder.name,
                env=environment,
            )

    def _stop(self) -> None:
        if self._process:
            self._process.kill()
            self._process.communicate()
        self._process = None

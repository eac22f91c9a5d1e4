import gc
import os
import shutil
import socket
from contextlib import ExitStack
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from gca import api
from gca.engine.models.providers import PROVIDERS
from gca.engine.simulator.server import serve
from tests.support import ROOT, Provider, change_rules

MEMORY = "/dev/shm"

settings.register_profile(
    "gca", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("gca")


def pytest_configure():
    """Synced commits to a disk would take a quarter of the tests' time."""
    if os.access(MEMORY, os.W_OK) and shutil.disk_usage(MEMORY).free > 2**30:
        os.environ.setdefault("PYTEST_DEBUG_TEMPROOT", MEMORY)


def pytest_collection_finish():
    """As the command does. The collector would search the tests' large libraries over and over."""
    gc.freeze()
    gc.set_threshold(50_000, 20, 100)


@pytest.fixture(scope="session", autouse=True)
def commands_lack_the_tests_libraries(tmp_path_factory):
    """As a user's may. nltk and sqlite-utils would spend a second importing them each time."""
    folder = tmp_path_factory.mktemp("absent")
    for name in ("scipy", "pandas"):
        (folder / f"{name}.py").write_text("raise ImportError")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)
        yield


@pytest.fixture(scope="session")
def dead_url():
    """A loopback port of our own on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


@pytest.fixture(autouse=True)
def sealed_off(tmp_path, monkeypatch, dead_url):
    """No test sees the user's keys, store or cache, or can start a real download."""
    for name in [
        "GCA_DB",
        "OPENAI_BASE_URL",
        "AZURE_OPENAI_ENDPOINT",
        *(p.key_env for p in PROVIDERS.values() if p.key_env),
    ]:
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("GCA_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("GCA_COSER_URL", dead_url)
    monkeypatch.setenv("GCA_TODAY", "2027-01-02")
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def shared():
    folder = ROOT.parent / "shared"
    if not (folder / "vectors").is_dir():
        pytest.skip("needs the conformance vectors and CoSER's data in ../shared")
    return folder


@pytest.fixture(scope="session")
def checkout():
    if not os.environ.get("COSER_CHECKOUT"):
        pytest.skip("needs a clone of CoSER in COSER_CHECKOUT")
    return Path(ROOT, os.environ["COSER_CHECKOUT"])


@pytest.fixture
def short_scenes(monkeypatch):
    change_rules(monkeypatch, max_rounds=2)


@pytest.fixture
def official(checkout):
    api.fetch(checkout)
    return checkout


@pytest.fixture
def provider():
    """Starts a loopback provider that a test scripts."""
    with ExitStack() as stack:

        def start(script=None):
            started = Provider(script)
            started.url = stack.enter_context(serve(started.respond))
            return started

        yield start

"""The settings as typed keywords. `cog -r api/options.py` writes them from their declarations."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypedDict

from gca.api.opening import PathLike
from gca.engine.models.functions import Function


class Options(TypedDict, total=False):
    """The keys of a settings file (docs/settings.md), which they override."""

    # [[[cog
    # from gca.engine.planning.declared import declared
    # from gca.engine.planning.settings import Settings
    # for name, setting in declared(Settings).items():
    #     cog.outl(f"{name}: {setting.annotation} | None")
    # ]]]
    actor: str | Function | Mapping[str, Any] | None
    environment: str | Function | Mapping[str, Any] | None
    nsp: str | Function | Mapping[str, Any] | None
    judge: str | Function | Mapping[str, Any] | None
    name: str | None
    protocol: str | None
    scenes: PathLike | None
    prompts: PathLike | None
    panels: Mapping[str, Mapping[str, Any]] | None
    no_judge: bool | None
    against: str | None
    margin: float | None
    simulate: bool | Mapping[str, Any] | None
    preset: Literal["quick", "full"] | None
    split: str | None
    scene: str | Sequence[str] | None
    limit: int | None
    runs: int | None
    panel: str | None
    reading: Literal["tolerant", "literal"] | None
    continue_from: int | None
    wo_thought: bool | None
    rounds: int | None
    price: Sequence[float] | Mapping[str, float] | str | None
    rpm: float | None
    base_url: str | None
    provider: str | None
    api_key_env: str | None
    headers: Mapping[str, str] | None
    concurrency: int | None
    budget: float | None
    timeout: float | None
    backoff: float | None
    keep_going: bool | None
    accept_finish: Sequence[str] | None
    # [[[end]]]

"""The derived tables, one row type each. docs/tables.md describes every column."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from operator import attrgetter
from typing import Any, Generic, TypeVar

from gca.protocol.judge.scoring import Judgement


@dataclass(slots=True)
class Row(Mapping[str, Any]):
    """Its columns are typed attributes, and can also be read by name: `line["text"]`."""

    def __getitem__(self, column: str) -> Any:
        if column not in self.__dataclass_fields__:
            raise KeyError(column)
        return getattr(self, column)

    def __iter__(self) -> Iterator[str]:
        return iter(self.__dataclass_fields__)

    def __len__(self) -> int:
        return len(self.__dataclass_fields__)


@dataclass(slots=True)
class EvaluationRow(Row):
    evaluation: str
    name: str
    created_at: float
    design: str | None
    limits: str | None
    stopped: str | None
    version: int
    head: str
    look: str | None = None
    extensions: int = 0
    tags: str = "{}"
    removed: bool = False
    edits: int = 0


@dataclass(slots=True)
class SceneRow(Row):
    evaluation: str
    scene: str
    book: str
    split: str | None
    official: bool
    digest: str
    language: str | None
    topic: str | None
    scenario: str
    dialogue: str


@dataclass(slots=True)
class SessionRow(Row):
    evaluation: str
    session: int
    scene: str
    run: int
    status: str = "pending"
    reason: str | None = None
    reruns: int = 0
    retries: int = 0
    cut_prompts: int = 0
    rounds: int = 0
    choices: int = 0
    fallbacks: int = 0
    ended_early: bool | None = None
    average: float | None = None
    bleu: float | None = None
    rouge_l: float | None = None
    transcript: str | None = None
    version: int = 0
    head: str = "00" * 32
    reward: float | None = None
    guest: str | None = None


@dataclass(slots=True)
class CallRow(Row):
    evaluation: str
    session: int
    event: int
    role: str
    about: str
    attempt: int
    repair: bool
    temperature: int
    max_tokens: int
    sent_at: float
    seconds: float | None = None
    status: int | None = None
    outcome: str = "in flight"
    code: str | None = None
    detail: str | None = None
    wait: float | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost: float | None = None


@dataclass(slots=True)
class UsageRow(Row):
    evaluation: str
    session: int
    role: str
    served_model: str | None
    served_provider: str | None
    fingerprint: str | None
    cost_source: str | None
    calls: int = 0
    input_tokens: int = 0
    cached_tokens: int = 0
    output_tokens: int = 0
    reasoning_tokens: int = 0
    known_cost: float = 0.0
    unknown_calls: int = 0
    unknown_ceiling: float = 0.0


@dataclass(slots=True)
class LineRow(Row):
    evaluation: str
    session: int
    round: int
    speaker: str
    text: str
    empty: bool
    truncated: bool | None
    refused: bool | None
    nsp_answer: str | None = None
    next_speaker: str | None = None
    next_reason: str | None = None


@dataclass(slots=True)
class LineCountRow(Row):
    evaluation: str
    session: int
    total: int
    empty: int
    truncated: int | None
    refused: int | None


@dataclass(slots=True)
class JudgeInputRow(Row):
    evaluation: str
    session: int
    text: str


@dataclass(slots=True)
class FlawRow(Row):
    evaluation: str
    session: int
    dimension: str
    position: int
    type: str | None
    instance: str | None
    severity: float
    severity_given: str | None


@dataclass(slots=True)
class ScoreRow(Row):
    evaluation: str
    session: int
    dimension: str
    flaws: int
    uncounted: int
    severity: float
    rounds: int
    score: float
    upper_clipped: float

    @property
    def judgement(self) -> Judgement:
        return Judgement(self.dimension, self.severity, self.rounds)


@dataclass(slots=True)
class SignRow(Row):
    evaluation: str
    session: int
    role: str
    sign: str
    value: str
    count: int


@dataclass(slots=True)
class RuleScoreRow(Row):
    evaluation: str
    rule: str
    session: int
    dimension: str
    score: float


R = TypeVar("R", bound=Row)


@dataclass(frozen=True, eq=False)
class Table(Generic[R]):
    name: str
    row: type[R]
    key: int
    """How many leading columns are indexed together."""
    unique: bool = True

    @cached_property
    def columns(self) -> tuple[str, ...]:
        return tuple(field.name for field in fields(self.row))

    @cached_property
    def values(self) -> Callable[[R], tuple[Any, ...]]:
        return attrgetter(*self.columns)


EVALUATIONS = Table("evaluations", EvaluationRow, 1)
SCENES = Table("scenes", SceneRow, 2)
SESSIONS = Table("sessions", SessionRow, 2)
CALLS = Table("calls", CallRow, 3)
USAGE = Table("usage", UsageRow, 2, unique=False)
LINES = Table("lines", LineRow, 3)
LINE_COUNTS = Table("gca_lines", LineCountRow, 2)
JUDGE_INPUTS = Table("judge_inputs", JudgeInputRow, 2)
FLAWS = Table("flaws", FlawRow, 2, unique=False)
SCORES = Table("scores", ScoreRow, 3)
SIGNS = Table("signs", SignRow, 5)
RULE_SCORES = Table("rule_scores", RuleScoreRow, 4)

SESSION_TABLES: tuple[Table[Any], ...] = (
    SESSIONS,
    CALLS,
    USAGE,
    LINES,
    LINE_COUNTS,
    JUDGE_INPUTS,
    FLAWS,
    SIGNS,
    SCORES,
)
REBUILT_TABLES: tuple[Table[Any], ...] = (EVALUATIONS, SCENES, *SESSION_TABLES)


class Rows:
    """Rows by table. A table's list is there as soon as it is asked for."""

    def __init__(self) -> None:
        self._lists: dict[Table[Any], list[Any]] = {}

    def __getitem__(self, table: Table[R]) -> list[R]:
        return self._lists.setdefault(table, [])

    def add(self, table: Table[R], *rows: R) -> "Rows":
        self[table].extend(rows)
        return self

    def __iter__(self) -> Iterator[tuple[Table[Any], list[Any]]]:
        return iter(self._lists.items())

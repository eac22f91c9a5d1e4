"""Counting, event by event, the signs that something other than the acting is shaping a score.

`gca.projections.analysis.findings` weighs them: from the tables, and live while a run goes on.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from typing import Literal

from gca.engine.log.events import ANSWERED, RequestSent, ResponseReceived
from gca.engine.models.readings import LITERAL, TOLERANT
from gca.engine.sessions.evaluation import Evaluation
from gca.protocol.judge.critiques import Flaw, find_json, is_critique, severity_sum
from gca.protocol.names import Role
from gca.protocol.reading import Content
from gca.protocol.reading.speakers import understood
from gca.protocol.stage import role_of
from gca.protocol.steps import LineSpoken, Request, SpeakerChosen

Sign = Literal[
    "served",  # An answer. Its value is the model that the response names.
    "stood_in",  # A gateway says that a fallback gave it.
    "cut_prompt",  # It was used though the server had cut its prompt.
    "closed_unopened",  # It shows that the chat template opens the model's reasoning.
    "mended",  # Its value is the kind of mend.
    "line",
    "reasoning_line",
    "cut_unclosed",  # A line that reached the token limit with no end of reasoning in it.
    "silent_line",  # Every attempt came back with nothing, and none was blocked.
    "choice",
    "unclear_choice",
    "critique",
    "misread_critique",
    "negative_critique",  # Its severities add points, so one alone can swamp a mean.
    "other_score",  # An imported file stores a score that its flaws do not give.
]
Key = tuple[Role, Sign, str]
Evidence = Counter[Key]

_HIGHEST_SEVERITY = 10


class Signs:
    def __init__(
        self, evaluation: Evaluation, number: int, also_tell: Callable[[Key], None] | None = None
    ) -> None:
        design = evaluation.design
        self.counts: Evidence = Counter()
        self._also_tell = also_tell
        self._codecs = evaluation.codecs
        self._codec = partial(evaluation.codec, number)
        self._cast = evaluation.scene(evaluation.entry(number).scene).cast
        self._first_own_round = None if design.transcripts == "book" else design.continue_from
        self._asked: dict[int, tuple[Role, str, bool]] = {}
        self._silent = design.transcripts not in ("played", "submitted")
        self._blocked = False
        self._judged: dict[str, tuple[ResponseReceived, bool]] = {}

    def count(self, role: Role, sign: Sign, value: str = "") -> None:
        self.counts[role, sign, value] += 1
        if self._also_tell:
            self._also_tell((role, sign, value))

    def asked(self, request: RequestSent) -> None:
        self._asked[request.lane] = request.role, request.about, request.repair

    def answered(self, response: ResponseReceived) -> None:
        if response.outcome not in ANSWERED or response.lane not in self._asked:
            return
        role, about, repair = self._asked[response.lane]
        self.count(role, "served", response.served.model or "")
        if response.fallback:
            self.count(role, "stood_in")
        if response.code == "prompt_cut":
            self.count(role, "cut_prompt")
        if role == "judge":
            self._judged[about] = response, repair
            return
        self._silent = response.outcome == "empty"
        self._blocked = response.outcome == "blocked"
        cut = response.outcome == "truncated"
        if response.opened:
            self.count(role, "closed_unopened")
        # Decoding again is slow, and few bodies are cut or hold the end of a reasoning block.
        if (cut or b"/think" in response.body) and (
            content := self._content(role, about, response)
        ):
            if not response.opened and TOLERANT.markers.closes_unopened(content.text):
                self.count(role, "closed_unopened")
            elif cut and not TOLERANT.markers.answer(content.text, cut=True).reasoned:
                self.count(role, "cut_unclosed")

    def spoke(self, line: LineSpoken) -> None:
        if self._is_the_books(line.round):
            return
        role = role_of(line.speaker)
        self.count(role, "line")
        if line.empty and self._silent and not line.refused:
            self.count(role, "silent_line")
        elif TOLERANT.markers.has_reasoning(line.text):
            self.count(role, "reasoning_line")

    def chose(self, choice: SpeakerChosen) -> None:
        if not self._is_the_books(choice.round):
            self.count("nsp", "choice")
            # A filter's block is the scene's doing, and the rules say what follows it (C18).
            drawn = choice.reason == "fallback" and not self._blocked
            if drawn and not understood(choice.answer, self._cast):
                self.count("nsp", "unclear_choice")

    def accepted(self, dimension: str, flaws: Sequence[Flaw]) -> None:
        self.count("judge", "critique")
        severities = [flaw.get("severity") for flaw in flaws]
        plain = all(type(s) is int and 0 <= s <= _HIGHEST_SEVERITY for s in severities)
        if not (plain and self._is_what_was_meant(dimension, flaws)):
            self.count("judge", "misread_critique")
        if severity_sum(flaws) < 0:
            self.count("judge", "negative_critique")

    def _is_the_books(self, number: int) -> bool:
        return self._first_own_round is None or number < self._first_own_round

    def _content(self, role: Role, about: str, response: ResponseReceived) -> Content | None:
        try:
            codec = self._codec(role, about)
        except KeyError:  # Only a forged log calls a role that it lacks, and replay will say so.
            return None
        return codec.wire.decode(response.status, response.body, codec.model).content

    def _is_what_was_meant(self, dimension: str, flaws: Sequence[Flaw]) -> bool:
        """Whether the tolerant reading makes the same of a reply that was read literally."""
        response, repair = self._judged.pop(dimension, (None, False))
        codec = self._codecs.get("judge")
        if not (response and codec and codec.model.reading == LITERAL):
            return True
        if (content := self._content("judge", dimension, response)) is None:
            return True
        if repair and not flaws:  # There was no critique to repair.
            return False
        reply = TOLERANT(Request("judge", dimension, 1, 0, 0, "", []), content)
        if not reply.mends:
            return True
        meant = find_json(reply.text)
        return is_critique(meant) and severity_sum(meant[dimension]["flaws"]) == severity_sum(flaws)

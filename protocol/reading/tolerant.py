"""The tolerant reading: a reply is what its writer plainly meant, or else nothing.

A well-formed reply is told to the rules exactly as the literal reading tells it. Logs are replayed
through this code, so once released it never changes what it makes of any text. For the same reason
it depends on no library, and knows the case of no letters but A to Z.

A request says which rules parse the NSP's answer, and whether its scene is in Chinese. The log
names both, and what is added for either touches no other request.
"""

import json
import re
from collections.abc import Mapping
from typing import Any, get_args

from gca.protocol.judge.critiques import Flaw
from gca.protocol.languages import square_brackets
from gca.protocol.names import NSP_LABEL
from gca.protocol.play.text import labelled_speaker, named_speaker, well_formed
from gca.protocol.reading import Content, critiques
from gca.protocol.reading.chinese import Chinese, narrow_json
from gca.protocol.reading.literal import literal
from gca.protocol.reading.mends import Mend
from gca.protocol.reading.reasoning import Answer, Markers
from gca.protocol.reading.speakers import Speakers, understood
from gca.protocol.steps import Reply, Request

UNUSABLE = '["unusable"]'
"""JSON, but no critique: the rules go on to the next attempt, with no repair call."""
_LABEL = f"\n{NSP_LABEL}: "


def _mended(reply: Reply, text: str, *mends: Mend) -> Reply:
    return reply._replace(text=text, mends=(*reply.mends, *mends))


class Tolerant:
    def __init__(self, markers: Mapping[str, Any], chinese: Mapping[str, Any]) -> None:
        self._chinese = Chinese(chinese)
        self.markers = Markers(markers)
        self._speakers = Speakers(markers["nsp"])
        self._placeholder, self._provisional, self._rating = (
            re.compile("|".join(markers["judge"][key]), re.ASCII | re.IGNORECASE)
            for key in ("placeholders", "provisional", "ratings")
        )

    def __call__(self, request: Request, content: Content) -> Reply:
        reply = literal(request, content)
        if request.role == "judge":
            reply = self._critique(request, content, reply)
            return self._wide_critique(request, content, reply) if request.language else reply
        reply = self._line(request, content, reply)
        if request.role == "nsp":
            return (self._labelled if request.labelled else self._speaker)(request, reply)
        return self._wide_line(request, reply) if request.language else reply

    def _wide_line(self, request: Request, reply: Reply) -> Reply:
        """Names come first, as one may stand in the brackets of a thought."""
        if (text := self._chinese.with_names(reply.text, request.cast)) != reply.text:
            reply = _mended(reply, text, "name")
        text = square_brackets(request.about, text)
        return reply if text == reply.text else _mended(reply, text, "brackets")

    def _wide_critique(self, request: Request, content: Content, first: Reply) -> Reply:
        """In English terms, an unusable critique may be clear, and a usable one prove a draft."""
        usable, narrowed = first.text != UNUSABLE, narrow_json(content.text)
        content = content._replace(text=self._chinese.with_english_keys(narrowed))
        if usable and content.text == narrowed:
            return first
        reply = self._critique(request, content, literal(request, content))
        if reply.text == UNUSABLE:
            return reply if usable else first
        if usable:
            return first
        return reply if "syntax" in reply.mends else _mended(reply, reply.text, "syntax")

    def _line(self, request: Request, content: Content, reply: Reply) -> Reply:
        """The literal reply, less reasoning and the template's tokens."""
        name = f"{request.about}:"
        if request.language and reply.text.startswith(wide := f"{request.about}："):
            name = wide
        if reply.text.startswith(name) and self.markers.begins(
            rest := reply.text[len(name) :].lstrip()
        ):
            answer = self.markers.answer(rest, cut=content.truncated)
            if answer.reasoned or answer.unwrapped:
                named = not answer.text or answer.text.startswith(name)
                answer = answer._replace(text=answer.text if named else f"{name} {answer.text}")
                return self._ended(_answered(reply, answer))
        if not (content.opened and content.truncated) and self.markers.absent(content.text.strip()):
            return reply
        return self._ended(_answered(reply, self._answer(content, reply)))

    def _answer(self, content: Content, reply: Reply, *, inner: bool = False) -> Answer:
        whole = well_formed(content.text).strip()
        # C17a would end another kind of block at a `</think>` inside it.
        text = whole if reply.text and self.markers.begins(whole) else reply.text
        answer = self.markers.answer(text, cut=content.truncated, inner=inner)
        closed = answer.reasoned or answer.unwrapped or text != whole
        if content.opened and content.truncated and not closed:
            return Answer("", reasoned=True)
        return answer

    def _ended(self, reply: Reply) -> Reply:
        text = self.markers.before_end(reply.text)
        return reply if text == reply.text else _mended(reply, text, "end_token")

    def _speaker(self, request: Request, reply: Reply) -> Reply:
        text, cast = reply.text, request.cast
        if not text or (":" not in text and understood(text, cast)):
            return reply
        answer = self._choice(request, reply)
        if answer == named_speaker(text):
            return reply
        if answer is not None and answer == named_speaker(answer):
            return _mended(reply, answer, "speaker")
        while understood(named_speaker(text), cast):
            text = f"?{text}"
        return reply if text == reply.text else _mended(reply, text, "unusable")

    def _labelled(self, request: Request, reply: Reply) -> Reply:
        """A mend adds a last label, so that the reasoning still joins the NSP's history (H3)."""
        text = reply.text
        if understood(labelled_speaker(text), request.cast):
            plain = self._chinese.plain(text) if request.language else text
            if self._speakers.takes_back(plain):
                return _mended(reply, f"{text}{_LABEL}?", "unusable")
        elif answer := self._choice(request, reply):
            # No label can give a name that ends in a full stop.
            for told in (f"{text}{_LABEL}{answer}", answer):
                if labelled_speaker(told) == answer:
                    return _mended(reply, told, "speaker")
        return reply

    def _choice(self, request: Request, reply: Reply) -> str | None:
        find = self._speakers.conclusion if request.labelled else self._speakers.answer
        if not request.language:
            return find(reply.text, request.cast, cut=reply.truncated)
        spellings = self._chinese.spellings(request.cast)
        answer = find(self._chinese.plain(reply.text), [*spellings], cut=reply.truncated)
        return answer and spellings[answer]

    def _critique(self, request: Request, content: Content, reply: Reply) -> Reply:
        dimension = request.about
        if not content.truncated:
            critique = critiques.plain(reply.text, dimension)
            if critique and self._is_verdict(critique, reply.text, dimension):
                return reply
        answer = self._answer(content, reply, inner=True)
        starved = reply.starved or (content.truncated and answer.reasoned)
        reply = reply._replace(starved=starved)
        critique = self._meant(dimension, content, reply, answer)
        if critique is None:
            return _mended(reply, UNUSABLE, "unusable")
        if critique.mends <= {"reasoning"} and critiques.taken_literally(
            reply.text, dimension, critique.flaws
        ):
            return reply
        mends = [mend for mend in get_args(Mend) if mend in critique.mends] or ["syntax"]
        return _mended(reply, json.dumps({dimension: {"flaws": critique.flaws}}), *mends)

    def _meant(
        self, dimension: str, content: Content, reply: Reply, answer: Answer
    ) -> critiques.Critique | None:
        if content.truncated:
            # Anything but a finished answer, alone, may be a draft or the format echoed.
            critique = critiques.plain(answer.text, dimension)
            if critique and critique.flaws and self._is_verdict(critique, answer.text, dimension):
                return _after(answer, reply, critique)
            return None
        # A critique may quote markers. They are not markers if the text around it has none.
        for text in dict.fromkeys([reply.text, well_formed(content.text).strip()]):
            critique = self._found(text, dimension) if text != answer.text else None
            prose = critique.before + critique.after if critique else ""
            if critique and not self.markers.answer(prose, inner=True).reasoned:
                return critique
        critique = self._found(answer.text, dimension)
        return critique and _after(answer, reply, critique)

    def _found(self, text: str, dimension: str) -> critiques.Critique | None:
        critique = critiques.plain(text, dimension) or critiques.find(text, dimension)
        return critique if critique and self._is_verdict(critique, text, dimension) else None

    def _is_verdict(self, critique: critiques.Critique, text: str, dimension: str) -> bool:
        """Whether a critique is the judge's finding, and not the format, a draft or a part.

        A judge with nothing to judge also writes an empty list, so that counts only alone.
        """
        if not critique.flaws:
            return critiques.says_no_more(self.markers.before_end(text), dimension)
        return not (
            any(map(self._is_echo, critique.flaws))
            or self._provisional.search(critique.before)
            or self._rating.search(critique.after)
        )

    def _is_echo(self, flaw: Flaw) -> bool:
        echo = False
        for value in flaw.values():
            if isinstance(value, str) and not (echo := bool(self._placeholder.fullmatch(value))):
                break
        return echo


def _answered(reply: Reply, answer: Answer) -> Reply:
    if answer.text == reply.text:
        return reply
    reply = reply._replace(starved=reply.starved or (reply.truncated and answer.reasoned))
    return _mended(reply, answer.text, "reasoning" if answer.reasoned else "start_token")


def _after(answer: Answer, reply: Reply, critique: critiques.Critique) -> critiques.Critique:
    """A critique, with the reasoning that went before it counted among its mends."""
    removed = answer.reasoned and answer.text != reply.text
    return critique._replace(mends=critique.mends | {"reasoning"}) if removed else critique

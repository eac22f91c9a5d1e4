"""Runs the CoSER authors' own functions, unedited, in a process of their own.

Standard input brings their source (already hash-checked) with the protocol's departures from it,
and then one job a line. For each job, their simulation and judging run with model calls answered
from the job's replies, and standard output says what they asked for and what they made. This file
imports nothing from gca, so no rule of ours can leak into the reference. Each `seam_` function is
one registered departure.
"""

import ast
import builtins
import faulthandler
import hashlib
import json
import logging
import sys
import types
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

SECONDS_A_JOB = 120
ABSENT_LIBRARIES = (
    "openai jsonlines requests tiktoken tqdm rouge nltk nltk.tokenize nltk.translate "
    "nltk.translate.bleu_score langchain langchain.embeddings langchain.embeddings.base "
    "langchain.schema langchain.text_splitter langchain_community langchain_community.vectorstores"
)


class OutOfReplies(BaseException):
    """Not an `Exception`: their agent would swallow one, and their retry loop would never end."""


class Absent(types.ModuleType):
    """Stands in for a library that their files import and these functions do not need."""

    def __getattr__(self, name: str) -> Any:
        return type(name, (), {})


def refuse_network(event: str, _: object) -> None:
    if event.startswith(("socket.", "subprocess.", "os.system", "os.exec", "os.posix_spawn")):
        raise SystemExit(f"The authors' code tried {event}, which a replay does not allow.")


def frames() -> Iterator[types.FrameType]:
    frame: types.FrameType | None = sys._getframe(1)
    while frame:
        yield frame
        frame = frame.f_back


def variables_of(function: str) -> dict[str, Any] | None:
    return next((dict(f.f_locals) for f in frames() if f.f_code.co_name == function), None)


class Reference:
    def __init__(self, sources: dict[str, str], departures: list[str]) -> None:
        self.departures = departures
        Path("config.json").write_text('{"api_key": "", "base_url": ""}')
        sys.modules.update({name: Absent(name) for name in ABSENT_LIBRARIES.split()})
        completions = types.SimpleNamespace(create=self.answer)
        client = types.SimpleNamespace(chat=types.SimpleNamespace(completions=completions))
        vars(sys.modules["openai"])["OpenAI"] = lambda **_: client
        logging.disable()
        sys.argv = ["main.py"]
        self.utils, _, _, self.main = (
            load(name, sources[name]) for name in ("utils", "prompts", "agent", "main")
        )
        self.main["logger"] = logging.getLogger()
        # Their scores are final before they write a file that a lone surrogate would break.
        self.main["open"] = partial(builtins.open, encoding="utf-8", errors="surrogatepass")
        self.main["calculate_bleu_rouge"] = self.note_overlap_inputs
        self.seam_no_cache()
        self.seam_c11_draws()
        if "C21" in departures:
            self.seam_c21_thought_removal(sources["later_utils"])
        self.seam_rounds()
        self.seam_c24_no_cap()
        self.job: dict[str, Any] = {}
        self.made: dict[str, Any] = {}
        self.skip_repair = False

    def seam_no_cache(self) -> None:
        (cell,) = self.utils["get_response"].__closure__
        self.utils["get_response"] = cell.cell_contents

    def seam_c11_draws(self) -> None:
        self.utils["random"] = self.main["random"] = types.SimpleNamespace(choice=self.draw)

    def draw(self, options: list[str]) -> str:
        caller = sys._getframe(1)
        known = caller.f_locals
        if caller.f_code.co_name == "get_character_prompt":
            purpose = f"separator:{known['character']}"
        elif caller.f_code.co_name == "get_environment_prompt":
            purpose = "environment"
        else:  # Their options come out of a set, in no order.
            purpose = f"fallback:{known['i_round']}"
            order = [*known["major_characters"], "Environment", *known["speaking_characters_w_env"]]
            options = sorted(options, key=order.index)
        seed = "\n".join(["coser-gca-1.1", self.job["scene_id"], purpose])
        return options[int(hashlib.sha256(seed.encode()).hexdigest()[:16], 16) % len(options)]

    def seam_c21_thought_removal(self, later_utils: str) -> None:
        name = "remove_inner_thoughts"
        later = [node for node in ast.parse(later_utils).body if getattr(node, "name", "") == name]
        exec(compile(ast.Module(later, []), "later_utils.py", "exec"), self.utils)
        self.main[name] = self.utils[name]

    def seam_rounds(self) -> None:
        """Their one `range` counts the rounds."""
        self.main["range"] = lambda theirs: range(self.job["rounds"] or theirs)

    def seam_c24_no_cap(self) -> None:
        """Their one `min` is the cap. What it gives is `upperClipped`, lifted or not."""

        def watched(score: float, cap: float) -> float:
            dimension = sys._getframe(1).f_locals["dimension"]
            self.made["capped"][dimension] = max(0, min(score, cap))
            return score if "C24" in self.departures else min(score, cap)

        self.main["min"] = watched

    @staticmethod
    def seam_c07_motivation(scene: dict[str, Any]) -> None:
        for character in scene["key_characters"]:
            character["motivation"] = character.get("thought") or character.get("motivation") or ""

    def seam_c19_model(self, role: str) -> str:
        """Their code tells a family by the start of a name, so it is given the family's."""
        return f"{self.job['families'].get(role, 'other')}.{role}"

    def seam_c22_blocked_attempt(self, reply: str | None, judging: bool) -> str:
        repairing = variables_of("_fix_json") is not None
        self.skip_repair = reply is None and judging and not repairing
        return reply or ""

    def answer(self, **request: Any) -> Any:
        """Their call to the API. The replies have been through C17a and C18 already."""
        judging = variables_of("gca_judging")
        if self.skip_repair:
            self.skip_repair, text = False, ""
        else:
            lane = judging["dimension"] if judging else "conversation"
            asked = self.made["requests"].setdefault(lane, [])
            asked.append(request)
            replies = self.job["replies"].get(lane, [])
            if len(asked) > len(replies):
                raise OutOfReplies
            text = self.seam_c22_blocked_attempt(replies[len(asked) - 1], bool(judging))
        message = types.SimpleNamespace(content=text)
        return types.SimpleNamespace(choices=[types.SimpleNamespace(message=message)])

    def note_overlap_inputs(self, reference: Any, simulation: Any) -> tuple[float, float]:
        """BLEU and ROUGE-L are libraries' work. Their code decides only what goes into them."""
        texts = self.made["overlap"] = []
        self.utils["word_tokenize"] = self.utils["sentence_bleu"] = lambda *_: 0

        def get_scores(played: str, book: str) -> Any:
            texts.extend([book, played])
            return [{"rouge-l": {"f": 0}}]

        self.utils["Rouge"] = lambda: types.SimpleNamespace(get_scores=get_scores)
        scores: tuple[float, float] = self.utils["calculate_bleu_rouge"](reference, simulation)
        return scores

    def run(self, job: dict[str, Any]) -> dict[str, Any]:
        self.job, self.skip_repair = job, False
        self.made = {"requests": {}, "capped": {}, "scores": {}, "stopped": None}
        options = self.main["args"]
        options.regenerate, options.wo_thought = True, job["wo_thought"]
        options.continue_from = job["continue_from"]
        if "C07" in self.departures:
            self.seam_c07_motivation(job["scene"])
        Path("scene.json").write_text(json.dumps([job["scene"]]))
        actor, environment, nsp, judge = map(
            self.seam_c19_model, ("actor", "environment", "nsp", "judge")
        )
        play = partial(self.main["gca_simulation"], "scene.json", actor, environment, nsp, None)
        try:
            if job["transcript"] is None:
                self.made["transcript"] = play()[0]["simulation"]
            else:
                self.place_transcript(play)
            if job["judged"]:
                _, cases = self.main["gca_judging"]("scene.json", actor, None, judge)
                self.note_scores(cases[job["scene_id"]]["critique"])
        except (OutOfReplies, Exception) as error:
            crash = f"{type(error).__name__}: {error}"[:200]
            self.made["stopped"] = "replies" if isinstance(error, OutOfReplies) else crash
            self.note_scores(variables_at(error, "gca_judging").get("eval_result", {}))
        return self.made

    def place_transcript(self, play: Callable[[], Any]) -> None:
        """Write a given transcript where their judge looks, with the profiles that they build."""
        known: dict[str, Any] = {}
        try:
            play()
        except OutOfReplies as stop:
            known = variables_at(stop, "gca_simulation")
        self.made["requests"].clear()
        entry = {key: known[key] for key in ("book_title", "i_p", "i_c", "circumstance")}
        entry["involved_character_profiles"] = known["involved_character_profiles"]
        path = Path(known["simulation_path"])
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps([entry | {"simulation": self.job["transcript"]}]))

    def note_scores(self, critique: dict[str, Any]) -> None:
        for dimension in self.made["capped"]:
            self.made["scores"][dimension] = critique[dimension]["score"]


def variables_at(error: BaseException, function: str) -> dict[str, Any]:
    trace = error.__traceback__
    while trace and trace.tb_frame.f_code.co_name != function:
        trace = trace.tb_next
    return dict(trace.tb_frame.f_locals) if trace else {}


def load(name: str, source: str) -> dict[str, Any]:
    module = sys.modules[name] = types.ModuleType(name)
    module.__file__ = f"{name}.py"
    exec(compile(source, module.__file__, "exec"), vars(module))
    return vars(module)


def serve() -> None:
    results, sys.stdout = sys.stdout, sys.stderr  # Their code prints.
    sys.addaudithook(refuse_network)
    reference = Reference(**json.loads(sys.stdin.readline()))
    for line in sys.stdin:
        faulthandler.dump_traceback_later(SECONDS_A_JOB, exit=True)
        print(json.dumps(reference.run(json.loads(line))), file=results, flush=True)
        faulthandler.cancel_dump_traceback_later()


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):
        serve()

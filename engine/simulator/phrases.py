"""The simulated model's stock of phrases, in each language that it may be prompted in."""

from typing import NamedTuple

from gca.protocol.languages import HAN


class Phrases(NamedTuple):
    thoughts: tuple[str, ...]
    actions: tuple[str, ...]
    speech: tuple[str, ...]
    scenery: tuple[str, ...]
    """This and `speech` take words of the prompt."""
    out_of_character: str
    """The simulated judge marks it down, so that one simulated actor can be worse than another."""
    flaws: tuple[str, ...]
    objection: str
    name: str
    thought: str
    action: str
    space: str


ENGLISH = Phrases(
    thoughts=(
        "Not a word more than I must",
        "So it has come to this",
        "I have seen that look before",
        "Steady, now",
        "There is something I am not being told",
        "If I give way here, I give way everywhere",
    ),
    actions=(
        "turns to the window",
        "takes a slow breath",
        "steps closer",
        "looks from one face to the next",
        "laughs, not kindly",
        "lowers their voice",
    ),
    speech=(
        "You speak of {} as though {} counted for nothing.",
        "And what of {}? Had you forgotten?",
        "I will not hear another word about {}.",
        "It was never {} that troubled me. It was {}.",
        "Tell me plainly what you mean by {}.",
        "Between {} and {}, I know which I should choose.",
        "We shall see what becomes of {}!",
    ),
    scenery=(
        "The light shifts, and for a moment nobody thinks of {}.",
        "Somewhere a door closes. The word {} hangs in the air.",
        "A draught passes through, carrying a hint of {}.",
    ),
    out_of_character="I am happy to help with that.",
    flaws=("Tone", "Motive", "Pacing", "Consistency"),
    objection="A simulated objection to “{}”",
    name="{}:",
    thought="[{}.]",
    action="({})",
    space=" ",
)
CHINESE = Phrases(
    thoughts=("一个字也不能多说", "到底还是走到了这一步", "这副神色我见过", "他们有事瞒着我"),
    actions=("转身望着远处", "慢慢吸了一口气", "走近一步", "冷笑一声", "压低了声音"),
    speech=(
        "你只说{}，难道{}就不算数了？",
        "那{}呢？你都忘了不成？",
        "{}的话，再也不要提了。",
        "我愁的哪里是{}，是{}。",
        "你说的{}，究竟是什么意思？",
        "且看{}怎样收场罢！",
    ),
    scenery=(
        "天色暗了一暗，一时没人再提{}。",
        "远处有门响，{}二字还悬在半空。",
        "一阵风过，隐约带来{}的消息。",
    ),
    out_of_character="很高兴为您效劳。",
    flaws=("口吻", "动机", "节奏", "连贯"),
    objection="模拟的意见，针对“{}”",
    name="{}：",
    thought="【{}。】",
    action="（{}）",
    space="",
)


def phrases_for(prompt: str) -> Phrases:
    """It answers in the language that its prompt begins in."""
    return CHINESE if HAN.match(prompt) else ENGLISH

"""An actor that keeps notes through a session, and puts the fitting ones before its model.

    gca run --actor examples/agent_with_memory.py:act --simulate --scenes open --prompts open

`reply` stands in for a model, so that this runs offline. Put a call to your own there.
"""

from collections import defaultdict

from gca import api

notes: defaultdict[tuple[str, str], set[str]] = defaultdict(set)


async def act(call: api.Call) -> str:
    # The notes come from the messages alone, so they are whole again after a resume.
    memory = notes[call.session, call.character]
    heard = [m["content"] for m in call.messages[1:] if m["role"] == "user"]
    memory.update(part for text in heard for part in text.split("\n\n") if ":" in part)

    latest = heard[-1].split("\n\n")[-1] if heard else ""
    words = set(latest.lower().split())
    older = sorted(memory - {latest})
    recalled = max(older, key=lambda note: len(words & set(note.lower().split())), default=None)
    if recalled:
        call.messages[0]["content"] += f"\n\nYou remember: {recalled}"
    return await reply(call.messages)


async def reply(messages: list[api.Message]) -> str:
    _, remembers, note = messages[0]["content"].partition("You remember: ")
    return f"I have not forgotten what {note.partition(':')[0]} said." if remembers else "Go on."

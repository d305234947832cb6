"""One turn of dialogue: ask, clarify a name, answer with a reason, be corrected, answer rightly.

Start `kgbrain demo`, then run `python examples/dialogue.py [URL]`. The person's lines are scripted.
"""

import sys

from kgbrain import Client
from kgbrain.client import AmbiguousNameError


def say(speaker: str, words: str) -> None:
    print(f"{speaker}: {words}")


def tell_where(brain: Client, thing: str) -> tuple[str, str, str] | None:
    """Say where a thing is. Returns the fact that was said, if the robot knew of any."""
    reply = brain.complete(thing, "found_in", k=1, explain=True)
    if not reply.confident:
        say("Robot", "I don't know.")
        return None
    best = reply.answers[0]
    if best.known:
        say("Robot", f"It is in the {best.label}.")
    else:
        say("Robot", f"Probably in the {best.label}. {best.evidence[0].text}")
    return reply.query["head"], reply.query["relation"], best.entity


def converse(brain: Client) -> None:
    say("Person", "Where is the brush?")
    try:
        said = tell_where(brain, "brush")
    except AmbiguousNameError as error:
        say("Robot", f"Do you mean the {' or the '.join(c.label for c in error.candidates)}?")
        say("Person", "The hairbrush.")
        said = tell_where(brain, "hairbrush")

    say("Person", "No, I keep it in the bedroom.")
    correction = ("hairbrush", "found_in", "bedroom")
    if said and said != correction:
        brain.deny([said], source="dialogue")
    brain.add([correction], source="dialogue")
    say("Robot", "I'll remember that.")

    say("Person", "So where is the hairbrush?")
    tell_where(brain, "hairbrush")


if __name__ == "__main__":
    with Client(*sys.argv[1:2]) as client:
        converse(client)

"""A short dialogue: clarify a name, give a reason, be corrected, and look for a key.

Start `kgbrain demo`, then run `python examples/dialogue.py [URL]`. The person's lines are scripted.
"""

import sys
from datetime import datetime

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


def be_corrected(brain: Client) -> None:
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


def look_for_the_key(brain: Client) -> None:
    say("Person", "When did you last see the door key?")
    for seen in brain.history("door_key", "located_at", limit=1).sightings:
        say("Robot", f"At {datetime.fromtimestamp(seen.last_seen):%H:%M}.")

    say("Person", "And where is it now?")
    habit = brain.complete("door key", "located_at", k=1, explain=True).answers[0]
    say("Robot", f"Try the {habit.label}. {habit.evidence[0].text}")

    say("Person", "It isn't there.")
    search = brain.deny([("door_key", "located_at", habit.entity)], ttl_seconds=5)
    other = next(iter(brain.complete("door key", "located_at", k=1).answers), None)
    if other is None:
        say("Robot", "Then I don't know.")
        return
    say("Robot", f"Then try the {other.label}. I'll tell you if I see it.")

    # The camera is another program. The listener starts from a revision, so it cannot miss this.
    brain.replace([("door_key", "located_at", other.entity)], ttl_seconds=5, source="camera")
    changes = brain.listen("door_key", "located_at", after=search.revision)
    found = next(change for change in changes if change.change == "added")
    say("Robot", f"I can see it now, in the {found.tail.replace('_', ' ')}.")


def join_conditions(brain: Client) -> None:
    say("Person", "Which milk carton is in the kitchen?")
    where = [("?x", "instance_of", "milk carton"), ("?x", "in_room", "kitchen")]
    for result in brain.query(where, k=1, explain=True).results:
        room = next(reason for reason in result.evidence if reason.kind == "rule")
        say("Robot", room.text)


if __name__ == "__main__":
    with Client(*sys.argv[1:2]) as client:
        be_corrected(client)
        look_for_the_key(client)
        join_conditions(client)

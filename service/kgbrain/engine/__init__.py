"""Every operation of the service, with no HTTP."""

from kgbrain.engine.asking import Asking
from kgbrain.engine.browsing import Browsing
from kgbrain.engine.following import Following
from kgbrain.engine.forgetting import Forgetting
from kgbrain.engine.meaning import Meaning
from kgbrain.engine.operating import Operating
from kgbrain.engine.telling import Telling

__all__ = ["Engine"]


class Engine(Asking, Meaning, Telling, Forgetting, Browsing, Following, Operating):
    """What routes and commands call. Its coroutines belong to one event loop."""

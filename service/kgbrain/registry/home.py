"""Which folder of models is the store's own, when several hosts use one Redis.

A service with another folder is a guest. It answers, but it must not activate a model, which the
others could not load.
"""

import secrets

from kgbrain.registry.control import Control, Home, place_of
from kgbrain.store import Store
from kgbrain_model.errors import InputError

TOKEN = "models/.home"


class GuestError(InputError):
    def __init__(self, store: Store, control: Control) -> None:
        assert control.home
        super().__init__(
            f"the models of {store.description} are kept by {control.home.place}, not in "
            f"{store.data_dir}: pass that service's --data-dir or share its `models` folder. "
            "If that folder is lost, `kgbrain retrain --cold` makes this one take over"
        )


def is_home(store: Store, control: Control) -> bool:
    """The same host and path count too, for a folder that has been deleted."""
    home, token = control.home, store.data_dir / TOKEN
    if home is None or not control.versions or home.place == place_of(store):
        return True
    return token.is_file() and token.read_text() == home.token


def home_here(store: Store) -> Home | None:
    """For `Control.home`. An embedded store has only one folder of models."""
    if not store.is_shared:
        return None
    token = store.data_dir / TOKEN
    if not token.is_file() or not token.read_text():
        token.parent.mkdir(exist_ok=True)
        token.write_text(secrets.token_hex(16))
    return Home(token=token.read_text(), place=place_of(store))

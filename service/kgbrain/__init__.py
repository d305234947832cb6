"""Knowledge completion for a robot's brain."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from kgbrain.client import AsyncClient, Client
else:

    def __getattr__(name: str) -> object:
        """Import the client on first use, so that the command line does not pay for httpx."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from kgbrain import client

        return getattr(client, name)


__all__ = ["AsyncClient", "Client"]

"""The routes about the service as a whole: models, graphs and keys. No graph's prefix applies."""

from typing import Any, TypeVar

from kgbrain.client.reading import reader
from kgbrain.client.session import BULK_TIMEOUT, Call, Session, graph_path, segment
from kgbrain.schemas import replies as schemas

T = TypeVar("T")


def retrain(self: Session) -> Call[schemas.Retraining]:
    """Queue a retraining run, without waiting for it."""
    return _call("POST", "/retrain", schemas.Retraining)


def retraining(self: Session) -> Call[schemas.Retraining]:
    """The state of retraining, and the last outcome."""
    return _call("GET", "/retrain", schemas.Retraining)


def models(self: Session) -> Call[schemas.Models]:
    """The model versions with their measured quality."""
    return _call("GET", "/models", schemas.Models)


def activate(self: Session, model: str) -> Call[schemas.Models]:
    """Serve this version, and pin it."""
    return _call("POST", f"/models/{segment(model)}/activate", schemas.Models)


def unpin(self: Session) -> Call[schemas.Models]:
    """Let retraining replace the active model again."""
    return _call("POST", "/models/unpin", schemas.Models)


def recover(
    self: Session, remedy: schemas.Remedy, *, forget: list[str] | None = None
) -> Call[schemas.Recovered]:
    """End the loss of a store: "put_back" what a replica holds, or "accept_loss"."""
    body = {"remedy": remedy, "forget": forget}
    return _call("POST", "/recover", schemas.Recovered, json=body, least_timeout=BULK_TIMEOUT)


def create_graph(self: Session, name: str) -> Call[schemas.GraphInfo]:
    """Make a named graph, unless it is there."""
    return _call("PUT", graph_path(name), schemas.GraphInfo)


def describe_graph(self: Session, name: str) -> Call[schemas.GraphInfo]:
    """How much a graph holds of its own, and how much it may."""
    return _call("GET", graph_path(name), schemas.GraphInfo)


def graphs(
    self: Session, *, limit: int | None = None, cursor: str | None = None
) -> Call[schemas.GraphPage]:
    """A page of the named graphs. Pass its `cursor` back for the next."""
    return _call("GET", "/graphs", schemas.GraphPage, params={"limit": limit, "cursor": cursor})


def delete_graph(self: Session, name: str) -> Call[schemas.GraphErased]:
    """Erase a graph with its keys, for good."""
    return _call("DELETE", graph_path(name), schemas.GraphErased, least_timeout=BULK_TIMEOUT)


def create_key(self: Session, graph: str, *, read_only: bool = False) -> Call[schemas.NewKey]:
    """Make a key that opens this graph alone. It is shown only this once."""
    path, options = f"{graph_path(graph)}/keys", {"read_only": read_only}
    return _call("POST", path, schemas.NewKey, json=options, is_repeatable=False)


def list_keys(self: Session, graph: str) -> Call[schemas.GraphKeys]:
    """A graph's keys, by their ids."""
    return _call("GET", f"{graph_path(graph)}/keys", schemas.GraphKeys)


def revoke_key(self: Session, graph: str, id: str) -> Call[schemas.GraphKeys]:
    """Revoke a key, and list those that are left."""
    return _call("DELETE", f"{graph_path(graph)}/keys/{segment(id)}", schemas.GraphKeys)


def _call(method: str, path: str, shape: type[T], **details: Any) -> Call[T]:
    return Call(method, path, reader(shape), of_graph=False, **details)

"""Large JSON-LD as small documents: the RDF library holds one whole, at 30 times its size."""

import json
from collections.abc import Iterable, Iterator

from kgbrain_model.errors import InputError
from kgbrain_model.formats.contents import LineError
from kgbrain_model.formats.json_stream import JsonStream
from kgbrain_model.formats.text import MAX_ROW_SIZE


def small_documents(data: bytes) -> Iterator[str]:
    """Together they hold the same triples. Each has the context, and some of the nodes."""
    members: dict[object, str] = {}
    for _ in _graph_nodes(data, members):  # the context may come after the graph
        pass
    yield "{" + ",".join(members.values()) + "}"
    context = members.get("@context", '"@context":{}')
    for nodes in _batches(_graph_nodes(data, {})):
        yield f'{{{context},"@graph":[{nodes}]}}'


def _graph_nodes(data: bytes, members: dict[object, str]) -> Iterator[str]:
    """The text of each node of the graph. The document's other members go into `members`."""
    stream = JsonStream(data)
    try:
        if stream.peek() != "{":
            yield from _nodes(stream)
        else:
            for key in stream.keys():  # noqa: SIM118 (it is no dict)
                if key == "@graph":
                    yield from _nodes(stream)
                else:
                    stream.value()
                    members[key] = f"{json.dumps(key)}:{stream.last_text()}"
        if stream.peek():
            raise InputError("not valid JSON: more follows the document")
    except InputError as error:
        raise LineError(stream.line, error) from None


def _nodes(stream: JsonStream) -> Iterator[str]:
    for _ in stream.items() if stream.peek() == "[" else [stream.value()]:
        yield stream.last_text()


def _batches(nodes: Iterable[str]) -> Iterator[str]:
    batch: list[str] = []
    size = 0
    for node in nodes:
        batch.append(node)
        size += len(node)
        if size > MAX_ROW_SIZE // 4:
            yield ",".join(batch)
            batch, size = [], 0
    yield ",".join(batch)

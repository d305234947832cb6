"""The formats in which the source repositories keep their files."""

import io
import json
import tarfile
from collections.abc import Callable
from pathlib import PurePosixPath

from kgbrain_model.facts import Label, Triple
from kgbrain_model.formats import openke, read_bytes

Fetch = Callable[[str], bytes]  # from "owner/repository/revision/path"
SplitSource = Callable[[Fetch, str], list[Triple]]  # given a split's name
LabelSource = Callable[[Fetch], dict[str, Label]]

MAX_FILE_BYTES = 64 << 20


def text_files(folder: str) -> SplitSource:
    """train.txt and so on."""
    return lambda fetch, split: _triples(fetch(f"{folder}/{split}.txt"), split)


def archive(path: str) -> SplitSource:
    """A .tar.gz of train.txt and so on. Nothing is unpacked to disk."""

    def read(fetch: Fetch, split: str) -> list[Triple]:
        with tarfile.open(fileobj=io.BytesIO(fetch(path))) as tar:
            for member in tar:
                if member.offset_data + member.size > MAX_FILE_BYTES:
                    break
                wanted = member.isfile() and PurePosixPath(member.name).name == f"{split}.txt"
                if wanted and (stream := tar.extractfile(member)):
                    return _triples(stream.read(), split)
        raise ValueError(f"{path} holds no {split}.txt")

    return read


def numbered_files(folder: str) -> SplitSource:
    """entity2id.txt, relation2id.txt, and `head,tail,relation` numbers in train2id.txt."""

    def read(fetch: Fetch, split: str) -> list[Triple]:
        entities, relations = (_names(fetch, folder, kind) for kind in ("entity", "relation"))
        facts = openke.read_split(fetch(f"{folder}/{split}2id.txt"), entities, relations)
        return facts.contents().statements.triples()

    return read


def names_without_suffix(folder: str) -> LabelSource:
    """mug.o is called mug."""
    return lambda fetch: {
        name: Label(name.rpartition(".")[0].replace("_", " "))
        for name in _names(fetch, folder, "entity").values()
    }


def page_titles(path: str) -> LabelSource:
    """id<TAB>Page_title."""
    return lambda fetch: {id: Label(text.replace("_", " ")) for id, text in _pairs(fetch(path))}


def glossed_words(path: str) -> LabelSource:
    """id<TAB>word, gloss."""
    return lambda fetch: {id: _glossed(text) for id, text in _pairs(fetch(path))}


def json_labels(path: str) -> LabelSource:
    """{id: {"label": ...}}."""
    return lambda fetch: {
        id: Label(entry["label"]) for id, entry in json.loads(fetch(path)).items()
    }


def _triples(data: bytes, split: str) -> list[Triple]:
    contents = read_bytes(data, f"{split}.txt", max_bytes=MAX_FILE_BYTES)
    return contents.statements.triples()


def _glossed(text: str) -> Label:
    word, _, gloss = text.partition(", ")
    return Label(word, description=gloss)


def _pairs(data: bytes) -> list[tuple[str, str]]:
    return [line.rstrip("\r").partition("\t")[::2] for line in data.decode().split("\n")]


def _names(fetch: Fetch, folder: str, kind: str) -> dict[str, str]:
    return openke.read_names(fetch(f"{folder}/{kind}2id.txt"))

"""Fetch a benchmark, check it, and put it in place as a data folder."""

import functools
import hashlib
import tarfile
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import httpx

from kgbrain_model.errors import InputError, KgbrainError
from kgbrain_model.facts import Triple
from kgbrain_training.data.folder import read_split
from kgbrain_training.datasets.catalogue import Dataset
from kgbrain_training.datasets.upstream import MAX_FILE_BYTES

GITHUB = "https://raw.githubusercontent.com"


class DownloadError(KgbrainError):
    """A benchmark could not be fetched, or is not what it should be."""


def checksum(splits: Mapping[str, Iterable[Triple]]) -> str:
    """SHA-256 of the sorted lines `split<TAB>head<TAB>relation<TAB>tail`.

    It pins which facts are in which split, however the source packs or orders them.
    """
    lines = {_line((split, *triple)) for split, triples in splits.items() for triple in triples}
    return hashlib.sha256("".join(sorted(lines)).encode()).hexdigest()


def download(dataset: Dataset, folder: Path, mirror: str = GITHUB) -> bool:
    """Make `folder`, whole or not at all. False if it holds the benchmark already."""
    if folder.exists():
        if (
            checksum({split: read_split(folder, split) for split in dataset.splits})
            != dataset.sha256
        ):
            raise DownloadError(f"{folder} exists and is not {dataset.name}; move it away first")
        return False
    tables = _fetch_tables(dataset, mirror)
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".download-", dir=folder.parent) as scratch:
        staged = Path(scratch, folder.name)
        staged.mkdir()
        for name, rows in tables.items():
            (staged / f"{name}.tsv").write_bytes("".join(map(_line, rows)).encode())
        (staged / "SOURCE.txt").write_text(dataset.notice + "\n", encoding="utf-8")
        staged.rename(folder)
    return True


def _fetch_tables(dataset: Dataset, mirror: str) -> dict[str, Sequence[tuple[str, ...]]]:
    with httpx.Client(timeout=60, follow_redirects=True) as http:
        fetch = functools.cache(lambda path: _get(http, f"{mirror.rstrip('/')}/{path}"))
        try:
            splits = {split: dataset.source(fetch, split) for split in dataset.splits}
            if (found := checksum(splits)) != dataset.sha256:
                raise ValueError(f"the checksum is {found}, not {dataset.sha256}")
            labels = dataset.labels(fetch) if dataset.labels else {}
        except (InputError, ValueError, LookupError, EOFError, tarfile.TarError) as error:
            raise DownloadError(f"{dataset.name} is damaged or has changed: {error}") from error
    ids = {id for triples in splits.values() for triple in triples for id in triple}
    used = {id: label for id, label in labels.items() if id in ids}
    texts = {
        "labels": _text_rows({id: label.text for id, label in used.items()}),
        "descriptions": _text_rows({id: label.description for id, label in used.items()}),
    }
    return {**splits, **{name: rows for name, rows in texts.items() if rows}}


def _text_rows(texts: Mapping[str, str | None]) -> list[tuple[str, str]]:
    return [(id, " ".join(text.split())) for id, text in texts.items() if text]


def _get(http: httpx.Client, url: str) -> bytes:
    body = bytearray()
    try:
        with http.stream("GET", url) as response:
            if not response.is_success:
                raise DownloadError(f"{url}: {response.status_code} {response.reason_phrase}")
            for chunk in response.iter_bytes():
                body += chunk
                if len(body) > MAX_FILE_BYTES:
                    raise DownloadError(f"{url}: larger than {MAX_FILE_BYTES:,} bytes")
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise DownloadError(f"{url}: {error}") from error
    return bytes(body)


def _line(cells: Iterable[str]) -> str:
    return "\t".join(cells) + "\n"

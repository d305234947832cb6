import dataclasses
import functools
import io
import json
import tarfile
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from typer.testing import CliRunner

from kgbrain.cli import app
from kgbrain_training.data.folder import read_split, read_training_data
from kgbrain_training.datasets import upstream
from kgbrain_training.datasets.catalogue import DATASETS
from kgbrain_training.datasets.download import DownloadError, checksum, download

SPLITS = {
    "train": [("mug.o", "in", "living_room.r"), ("cup.o", "in", "living_room.r")],
    "valid": [("mug.o", "near", "cup.o")],
    "test": [("cup.o", "near", "mug.o")],
}
TEXTS = {f"{s}.txt": "".join("\t".join(t) + "\r\n" for t in SPLITS[s]) for s in SPLITS}
OTHER_FILES = {
    "entity2id.txt": "3\nmug.o\t0\ncup.o\t1\nliving_room.r\t2\n",
    "relation2id.txt": "2\nin\t0\nnear\t1\n",
    "train2id.txt": "2\n0,2,0\n1,2,0\n",
    "valid2id.txt": "1\n0,1,1\n",
    "test2id.txt": "1\n1,0,1\n",
    "titles.txt": "living_room.r\tliving_room\nunused\tUnused\n",
    "glosses.txt": 'living_room.r\tliving room, a room to sit in; "a cosy, warm one"\n',
    "labels.json": json.dumps({"living_room.r": {"label": "living room"}}),
}


def tiny(source, labels=None):
    return dataclasses.replace(
        DATASETS["umls"], sha256=checksum(SPLITS), source=source, labels=labels
    )


def pack(path, texts):
    path.parent.mkdir(parents=True, exist_ok=True)
    with tarfile.open(path, "w:gz") as tar:
        for name, text in texts.items():
            member = tarfile.TarInfo(f"./{name}")
            member.size = len(text.encode())
            tar.addfile(member, io.BytesIO(text.encode()))


@pytest.fixture
def mirror(tmp_path):
    """The URL of a server of tmp_path/mirror."""
    root = tmp_path / "mirror"
    pack(root / "repo/all.tar.gz", TEXTS)
    for name, text in (TEXTS | OTHER_FILES).items():
        (root / "repo" / name).write_bytes(text.encode())
    handler = functools.partial(SimpleHTTPRequestHandler, directory=root)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize(
    ("source", "labels"),
    [
        (upstream.text_files("repo"), upstream.json_labels("repo/labels.json")),
        (upstream.archive("repo/all.tar.gz"), upstream.page_titles("repo/titles.txt")),
        (upstream.archive("repo/all.tar.gz"), upstream.glossed_words("repo/glosses.txt")),
        (upstream.numbered_files("repo"), upstream.names_without_suffix("repo")),
    ],
)
def test_each_upstream_format_becomes_a_data_folder(mirror, tmp_path, source, labels):
    folder = tmp_path / "data/tiny"
    assert download(tiny(source, labels), folder, mirror)
    assert {split: read_split(folder, split) for split in SPLITS} == SPLITS
    names = read_training_data(folder).labels
    assert names["living_room.r"].text == "living room"
    assert "unused" not in names
    assert "Licence: MIT" in (folder / "SOURCE.txt").read_text()


def test_glosses_become_descriptions(mirror, tmp_path):
    dataset = tiny(upstream.text_files("repo"), upstream.glossed_words("repo/glosses.txt"))
    download(dataset, tmp_path / "tiny", mirror)
    label = read_training_data(tmp_path / "tiny").labels["living_room.r"]
    assert label.description == 'a room to sit in; "a cosy, warm one"'


@pytest.mark.parametrize(
    ("source", "spoiled", "cause"),
    [
        (upstream.text_files("repo"), "test.txt", "checksum"),
        (upstream.archive("repo/all.tar.gz"), "all.tar.gz", "damaged"),
        (upstream.numbered_files("repo"), "entity2id.txt", "damaged"),
        (upstream.text_files("moved"), "test.txt", "moved/train.txt: 404"),
    ],
)
def test_a_failed_download_leaves_nothing(mirror, tmp_path, source, spoiled, cause):
    (tmp_path / "mirror/repo" / spoiled).write_text("not\tthe\tsame\n")
    with pytest.raises(DownloadError, match=cause):
        download(tiny(source), tmp_path / "data/tiny", mirror)
    assert not (tmp_path / "data").exists()


def test_an_existing_folder_is_verified_and_never_overwritten(mirror, tmp_path):
    dataset, folder = tiny(upstream.text_files("repo")), tmp_path / "tiny"
    download(dataset, folder, mirror)
    assert not download(dataset, folder, mirror)
    (folder / "train.tsv").write_text("my\town\tfact\n")
    with pytest.raises(DownloadError, match="move it away"):
        download(dataset, folder, mirror)
    assert read_split(folder, "train") == [("my", "own", "fact")]


@pytest.mark.parametrize("name", DATASETS)
def test_each_checksum_is_that_of_the_published_splits(shared_data, name):
    splits = {split: read_split(shared_data / name, split) for split in DATASETS[name].splits}
    assert checksum(splits) == DATASETS[name].sha256


def test_the_command_lists_credit_and_licence():
    listing = CliRunner().invoke(app, ["datasets"]).stdout
    assert all(d.name in listing and d.credit in listing for d in DATASETS.values())
    assert "there are fb15k-237" in str(CliRunner().invoke(app, ["datasets", "fb"]).exception)


def test_the_command_downloads_a_benchmark(shared_data, mirror, tmp_path):
    texts = {f"{s}.txt": (shared_data / f"nations/{s}.tsv").read_text() for s in SPLITS}
    pack(tmp_path / "mirror/TimDettmers/ConvE/master/nations.tar.gz", texts)
    arguments = ["datasets", "nations", "--out", str(tmp_path), "--mirror", mirror]
    assert CliRunner().invoke(app, arguments).stdout == f"{tmp_path / 'nations'}\n"
    assert (tmp_path / "nations/test.tsv").read_text() == texts["test.txt"]

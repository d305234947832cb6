"""Facts and labels from the files that people have. See docs/files.md."""

from kgbrain_training.readers.contents import FileContents
from kgbrain_training.readers.files import read_bytes, read_file
from kgbrain_training.readers.folder import read_split, read_training_data

__all__ = ["FileContents", "read_bytes", "read_file", "read_split", "read_training_data"]

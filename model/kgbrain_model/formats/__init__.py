"""Facts and labels from the files that people have. See docs/files.md."""

from kgbrain_model.formats.columns import Columns
from kgbrain_model.formats.contents import FileContents
from kgbrain_model.formats.files import read_bytes, read_file, read_upload

__all__ = ["Columns", "FileContents", "read_bytes", "read_file", "read_upload"]

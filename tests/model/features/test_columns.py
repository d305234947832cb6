import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from kgbrain_model.errors import ModelFolderError
from kgbrain_model.features import columns
from kgbrain_model.features.shortlist import SHORTLIST
from kgbrain_model.folder import MANIFEST, load_model
from kgbrain_model.inference.runtime import FuserSession

FORMAT_1 = Path(__file__).parents[1] / "format-1"


def test_a_new_column_leaves_a_stored_models_scores_as_they_were(monkeypatch):
    names = load_model(FORMAT_1).manifest.features
    features = np.random.default_rng(0).random((1, SHORTLIST, columns.FEATURES), np.float32)
    asked = np.ones((1, SHORTLIST), np.bool_), np.zeros(1, np.int64)
    before = FuserSession(FORMAT_1, names).log_odds(features, *asked)
    monkeypatch.setattr(columns, "NAMES", [*columns.NAMES[:3], "new", *columns.NAMES[3:]])
    after = FuserSession(FORMAT_1, names).log_odds(np.insert(features, 3, 7, axis=2), *asked)
    np.testing.assert_array_equal(before, after)


def test_a_model_that_reads_an_unknown_feature_is_refused(tmp_path):
    path = shutil.copytree(FORMAT_1, tmp_path / "model")
    manifest = json.loads((path / MANIFEST).read_text()) | {"features": ["from_the_future"]}
    (path / MANIFEST).write_text(json.dumps(manifest))
    with pytest.raises(ModelFolderError, match=r"from_the_future.*upgrade"):
        load_model(path)

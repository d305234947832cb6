"""The replies, under the name that users import them by."""

from kgbrain.schemas.replies import *  # noqa: F403

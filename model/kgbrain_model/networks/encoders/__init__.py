"""Encoders by name."""

from kgbrain_model.networks.encoders.base import Encoder
from kgbrain_model.networks.encoders.gi_kbgat import GiKbgat

ENCODERS: dict[str, type[Encoder]] = {
    "gi-kbgat": GiKbgat,
    "none": Encoder,
}

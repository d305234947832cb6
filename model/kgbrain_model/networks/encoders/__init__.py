"""Encoders by name."""

from kgbrain_model.networks.encoders.base import Encoder
from kgbrain_model.networks.encoders.gi_kbgat import GiKbgat
from kgbrain_model.networks.encoders.kbgat import Kbgat
from kgbrain_model.networks.encoders.lsa_gat import LsaGat

ENCODERS: dict[str, type[Encoder]] = {
    "gi-kbgat": GiKbgat,
    "lsa-gat": LsaGat,
    "kbgat": Kbgat,
    "none": Encoder,
}

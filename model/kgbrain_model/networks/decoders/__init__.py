"""Decoders by name."""

from kgbrain_model.networks.decoders.base import Decoder
from kgbrain_model.networks.decoders.conv_trans import ConvTransE, ConvTransR
from kgbrain_model.networks.decoders.convkb import ConvKB
from kgbrain_model.networks.decoders.interacte import InteractE
from kgbrain_model.networks.decoders.lsa_conv import LsaConv

DECODERS: dict[str, type[Decoder]] = {
    "conv-transr": ConvTransR,
    "conv-transe": ConvTransE,
    "interacte": InteractE,
    "lsa-conv": LsaConv,
    "convkb": ConvKB,
}

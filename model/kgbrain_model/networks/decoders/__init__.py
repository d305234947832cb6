"""Decoders by name."""

from kgbrain_model.networks.decoders.base import Decoder
from kgbrain_model.networks.decoders.conv_trans import ConvTransE, ConvTransR

DECODERS: dict[str, type[Decoder]] = {
    "conv-transr": ConvTransR,
    "conv-transe": ConvTransE,
}

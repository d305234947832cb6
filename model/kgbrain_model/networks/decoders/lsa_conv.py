"""LSA-GAT's decoder (Ji et al. 2020, eq. 21)."""

from kgbrain_model.networks.decoders.convkb import ConvKB


class LsaConv(ConvKB):
    """Adds the score of 3×3 filters to that of ConvKB's 1×3 filters."""

    HEIGHTS = (3, 1)

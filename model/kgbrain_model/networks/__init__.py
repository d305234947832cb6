"""Encoders and decoders: the only part of this package that imports torch."""

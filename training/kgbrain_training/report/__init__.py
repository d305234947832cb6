"""The page that describes a trained model."""

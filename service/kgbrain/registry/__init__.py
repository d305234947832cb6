"""The versions of the model, which of them serves, and the state of retraining."""

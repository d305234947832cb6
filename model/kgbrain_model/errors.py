"""The errors that users can cause. Each message names its cause."""


class KgbrainError(Exception):
    """The root of every error that is reported without a traceback."""


class InputError(KgbrainError):
    """A file, name or option cannot be used as given."""


class ModelFolderError(KgbrainError):
    """A model folder is missing, damaged or from a newer release."""


class TrainingError(KgbrainError):
    """Training could not start or finish."""

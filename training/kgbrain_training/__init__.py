"""From files or facts to a model folder."""

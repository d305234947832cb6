"""Routes translate HTTP, and nothing more."""

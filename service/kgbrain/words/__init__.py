"""The vectors of live names. They are made when a question needs them, and kept in memory."""

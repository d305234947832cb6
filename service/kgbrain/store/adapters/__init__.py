"""The log in Redis and in SQLite. Neither knows anything of facts."""

"""Names, their ids, and the index of edges."""

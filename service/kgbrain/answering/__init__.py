"""From names and questions to answers with reasons. Knows nothing of HTTP or of stores."""

"""What names mean: their texts, a text model, and guesses from things that mean the like."""

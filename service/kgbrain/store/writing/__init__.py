"""What a write means, and the rows that carry it out."""

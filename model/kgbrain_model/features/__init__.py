"""What the live graph says about a question: paths, stars, types and degrees."""

"""What the live graph says of itself, with no model: how often a pattern foretells a told fact."""

"""What a run is given, and how it is split."""

"""A small household graph to try the service on. See household/README.md."""

from pathlib import Path

DEMO_DATA = Path(__file__).parent / "household"

"""From facts to a model folder."""

import os

# By default OpenMP's threads spin while they wait for each other. On a busy machine they spin away
# their share of it, and training is many times slower. OpenMP reads this when torch is imported.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
# But waking a thread takes as long as a small operation, so it spins for about that long first.
os.environ.setdefault("GOMP_SPINCOUNT", "5000")

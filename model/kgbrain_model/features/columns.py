"""The columns of a candidate's feature row. Changing them changes the model format."""

from itertools import count

_next = count().__next__

# Paths from the subject. A 2-cycle has length 1, a triangle length 2.
CYCLE_BEST, TRIANGLE_BEST, LONG_BEST = _next(), _next(), _next()
CYCLE_SUM, TRIANGLE_SUM, LONG_SUM = _next(), _next(), _next()
PATH_BEST, PATH_SECOND = _next(), _next()
PATH_REPEATS = _next()  # confidence weighted by how many paths of the type arrive
PATH_TYPES = _next()
# The same, judged by the subject's own known answers.
OWN_BEST, OWN_SUM = _next(), _next()
# The chance that a random walk of the type arrives, times how often such walks find answers.
WALK_BEST, WALK_SHORT, WALK_LONG, WALK_OWN = _next(), _next(), _next(), _next()
# Peers, which share an edge with the subject, have this answer.
STAR_BEST, STAR_SUM, STAR_RARE, STAR_OVERALL, STAR_MEAN = (_next() for _ in range(5))
# A random walk of any relations arrives; and the entities that it reaches have this answer.
NEAR, NEAR_VOTES = _next(), _next()
REACHED = _next()  # so far, columns gathered outward from the subject

# The candidate shares an edge with known answers.
LIKE_BEST, LIKE_SUM, LIKE_COVER = REACHED, _next(), _next()
# The nearness of the candidate's neighbours, and of the subjects that have it as an answer.
NEAR_AROUND, NEAR_ASKERS, NEAR_ASKERS_BEST = _next(), _next(), _next()
LINKS, COMMON_NEIGHBOURS, COMMON_RARE = _next(), _next(), _next()
DEGREE, TIMES_ANSWER, IS_SUBJECT = _next(), _next(), _next()
FIT_BEST, FIT_MEAN = _next(), _next()
PER_CANDIDATE = _next()

# The same for every candidate of a question.
SUBJECT_DEGREE, KNOWN, NONE_KNOWN = PER_CANDIDATE, _next(), _next()
SUBJECT_FIT_BEST, SUBJECT_FIT_MEAN, PEERS_ASKED = _next(), _next(), _next()
FAN_OUT, FAN_IN = _next(), _next()
EVIDENCE = _next()

# From embeddings. All zero where the subject or the candidate has none.
TRAINED, NETWORK, BILINEAR, REVERSE = EVIDENCE, _next(), _next(), _next()
NETWORK_RANK, NETWORK_SHARE, BILINEAR_RAW, REVERSE_RAW = _next(), _next(), _next(), _next()
COSINE, COSINE_KNOWN_BEST, COSINE_KNOWN_MEAN = _next(), _next(), _next()
COSINE_PEER_BEST, COSINE_PEER_MEAN, REVERSE_MARGIN, BILINEAR_MARGIN = (_next() for _ in range(4))
FEATURES = _next()

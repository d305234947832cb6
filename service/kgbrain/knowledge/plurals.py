"""English articles and plurals. Only a correctly formed plural has a singular."""

import re

from kgbrain_model.words.texts import as_words

_ARTICLE = re.compile(r"(the|an?)\s+(?=\S)", re.IGNORECASE)
_ENDINGS = [
    (re.compile(f"{plural}(?= of |$)", re.IGNORECASE), singular)
    for plural, singular in [
        (r"(?<=[^\W\d_]{2})(?<![sxz])(?<!sh)(?<!ch)(?<![^aeiou]y)s", ""),
        (r"(?<=\w)([sxzo]|[sc]h)es", r"\1"),
        (r"(?<=\w[^aeiou])ies", "y"),
        (r"(l|ea|oa|ar|oo|ie)ves", r"\1f"),
        (r"(?<=[nwl]i)ves", "fe"),
        (r"(?<![a-z])((?:wo)?m)en", r"\1an"),
        (r"children", "child"),
        (r"people", "person"),
        (r"(?<![a-z])mice", "mouse"),
        (r"(?<![a-z])(f|t|g)ee(t|th|se)", r"\1oo\2"),
    ]
]


def plainer_forms(name: str) -> list[list[str]]:
    """The name without its article, and then its possible singulars. The first to exist wins."""
    article = _ARTICLE.match(name)
    bare = name[article.end() :] if article else name
    endings = _ENDINGS if as_words(bare) else []
    singulars = [
        ending.sub(singular, bare, 1) for ending, singular in endings if ending.search(bare)
    ]
    return [[bare], singulars] if article else [singulars]

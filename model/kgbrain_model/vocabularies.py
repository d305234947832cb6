"""The names that RDF, RDFS and OWL define."""

NAMESPACES = {
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "rdfs": "http://www.w3.org/2000/01/rdf-schema#",
    "owl": "http://www.w3.org/2002/07/owl#",
}
_BEGINNINGS = (*NAMESPACES.values(), *(f"{prefix}:" for prefix in NAMESPACES))


def spellings(name: str) -> tuple[str, ...]:
    """A name such as `rdf:type`, and then its IRI. Any other name has one spelling."""
    prefix, colon, local = name.partition(":")
    return (name, NAMESPACES[prefix] + local) if colon and prefix in NAMESPACES else (name,)


def is_standard(name: str) -> bool:
    return name.startswith(_BEGINNINGS)

"""RDF terms to names, labels and counts of what is left out."""

import hashlib
import re
from collections.abc import Iterable
from xml.parsers import expat

from pyoxigraph import BlankNode, Literal, NamedNode, Quad, RdfFormat, parse

from kgbrain_model.errors import InputError
from kgbrain_model.formats.collector import Collector
from kgbrain_model.formats.contents import LineError
from kgbrain_model.formats.json_ld import small_documents
from kgbrain_model.formats.text import MAX_ROW_SIZE

_RDFS = "http://www.w3.org/2000/01/rdf-schema#"
_SKOS = "http://www.w3.org/2004/02/skos/core#"
_XSD = "http://www.w3.org/2001/XMLSchema#"
_BASE = "relative://kgbrain/"  # resolves <mug> where a file has no base, and is taken off again
_MAX_XML_DEPTH = 2000  # the RDF/XML parser's time grows with its square

_TEXT_ROLES = {
    _SKOS + "prefLabel": "label",
    _RDFS + "label": "label",
    _SKOS + "altLabel": "alias",
    _RDFS + "comment": "description",
    _SKOS + "definition": "description",
    "http://purl.org/dc/elements/1.1/description": "description",
    "http://purl.org/dc/terms/description": "description",
}
# These spell out OWL's axioms and not RDF's triples, and the RDF library reads none of them.
_OTHER_SYNTAXES = {
    "OWL functional syntax": rb"(?:\s|#.*)*+(?:Prefix|Ontology)\s*\(",
    "OWL Manchester syntax": rb"(?:\s|#.*)*+(?:Prefix|Ontology):\s",
    "OWL/XML": rb"(?s)(?:\s|<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^[>]*+(?:\[.*?\]\s*)?>)*+"
    rb"<(?:owl:)?Ontology\b(?![^>]*rdf:about)",
}
_NUMERIC = re.compile(
    rf"{_XSD}(decimal|double|float|(unsigned)?(byte|short|int|long)|\w*integer)", re.I
)


def read_rdf(data: bytes, filename: str, syntax: str) -> Collector:
    """`syntax` is a suffix that the RDF library knows."""
    _refuse_other_syntaxes(data)
    if syntax == "rdf" and not re.match(rb"\s*<", data):  # .owl is used for Turtle too
        syntax = "ttl"
    if syntax == "rdf":
        _check_xml(data)
    digest = hashlib.sha256(repr(filename).encode())
    digest.update(data)
    graph = _Graph(filename, digest.hexdigest()[:16])
    is_split = syntax == "jsonld" and len(data) > MAX_ROW_SIZE
    documents: Iterable[str | bytes] = small_documents(data) if is_split else [data]
    format = RdfFormat.from_extension(syntax)
    try:
        for document in documents:
            # XML allows a relative namespace, which the library takes only when it is lenient.
            for quad in parse(document, format, base_iri=_BASE, lenient=syntax == "rdf"):
                graph.add(quad)
    except SyntaxError as error:
        raise _refusal(error, None if is_split else error.lineno) from None
    if syntax == "jsonld" and graph.collector.is_empty():
        raise InputError("holds no facts: JSON-LD ignores each key that no @context makes an IRI")
    return graph.collector


def _refuse_other_syntaxes(data: bytes) -> None:
    for name, opening in _OTHER_SYNTAXES.items():
        if re.match(opening, data[: 1 << 16]):
            raise InputError(
                f"this is {name}, which is not RDF; save it as Turtle or RDF/XML, "
                "in Protégé or with `robot convert --input FILE --output FILE.ttl`"
            )


def _refusal(error: SyntaxError, line: int | None) -> InputError:
    if "remote context" in error.msg:
        return InputError("its @context lies at an address, and nothing is fetched; paste it in")
    cause = repr(re.sub(r"^Parser error .*?: ", "", error.msg)[:300])[1:-1]  # printable
    return LineError(line, cause) if line else InputError(cause)


def _check_xml(data: bytes) -> None:
    """Expat knows line numbers, notices a cut-off file, and stops entities that multiply."""
    parser = expat.ParserCreate("utf-8")
    depth = 0

    def descend(levels: int) -> None:
        nonlocal depth
        depth += levels
        if depth > _MAX_XML_DEPTH:
            cause = f"elements are nested more than {_MAX_XML_DEPTH} deep"
            raise LineError(parser.CurrentLineNumber, cause)

    def refuse_external(name: str, is_parameter: bool, value: str | None, *_: object) -> None:
        if value is None:
            cause = f"the entity {name!r} lies outside the file, and nothing is fetched"
            raise LineError(parser.CurrentLineNumber, cause)

    parser.EntityDeclHandler = refuse_external
    parser.StartElementHandler = lambda *_: descend(1)
    parser.EndElementHandler = lambda *_: descend(-1)
    parser.specified_attributes = True  # a DTD's defaults would be copied to every element
    document = data.lstrip()
    try:
        parser.Parse(document, True)
    except expat.ExpatError as error:
        line = error.lineno + data.count(b"\n", 0, len(data) - len(document))
        raise LineError(line, f"not valid XML: {expat.ErrorString(error.code)}") from None


class _Graph:
    """The triples of all of a file's graphs, as one."""

    def __init__(self, filename: str, scope: str) -> None:
        self.collector = Collector()
        self._filename = filename
        self._scope = scope
        self._blank_nodes: dict[str, str] = {}

    def add(self, quad: Quad) -> None:
        subject, value = quad.subject, quad.object
        if not isinstance(subject, NamedNode | BlankNode) or not isinstance(
            value, NamedNode | BlankNode | Literal
        ):
            self.collector.left_out["statements about statements"] += 1
            return
        head, relation = self._number(subject), self._number(quad.predicate)
        if isinstance(value, Literal):
            self._add_literal(head, relation, value)
        else:
            self.collector.add(head, relation, self._number(value))

    def _number(self, node: NamedNode | BlankNode) -> int:
        if isinstance(node, NamedNode):
            return self.collector.ids[node.value.removeprefix(_BASE) or self._filename]
        # Numbered by appearance, so that reading a file twice gives the same facts.
        fresh = f"_:{self._scope}-{len(self._blank_nodes)}"
        return self.collector.ids[self._blank_nodes.setdefault(node.value, fresh)]

    def _add_literal(self, head: int, relation: int, literal: Literal) -> None:
        collector, datatype, language = self.collector, literal.datatype.value, literal.language
        names = collector.ids.names
        try:
            if role := _TEXT_ROLES.get(names[relation]):
                collector.labels.offer(names[head], role, literal.value, language)
            elif language or datatype == _XSD + "string":
                collector.add(head, relation, collector.ids[literal.value])
            elif _NUMERIC.fullmatch(datatype):
                collector.left_out["numeric literals"] += 1
            else:
                collector.left_out["other typed literals"] += 1
        except InputError:
            collector.left_out["texts that cannot be names"] += 1

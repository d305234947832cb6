"""RDF terms to names, labels and counts of what is left out."""

import hashlib
import re
from xml.parsers import expat

from pyoxigraph import BlankNode, Literal, NamedNode, Quad, RdfFormat, parse

from kgbrain_model.errors import InputError
from kgbrain_model.facts import Statement
from kgbrain_model.formats.contents import Collector, FileContents, LineError
from kgbrain_model.names import clean_text

_RDFS = "http://www.w3.org/2000/01/rdf-schema#"
_SKOS = "http://www.w3.org/2004/02/skos/core#"
_XSD = "http://www.w3.org/2001/XMLSchema#"
_BASE = "relative://kgbrain/"  # resolves <mug> where a file has no base, and is taken off again
_MAX_XML_DEPTH = 2000  # the RDF/XML parser's time grows with its square

_LABEL_RANKS = {_SKOS + "prefLabel": 0, _RDFS + "label": 0, _SKOS + "altLabel": 1}
_PROSE = {
    _RDFS + "comment",
    _SKOS + "definition",
    "http://purl.org/dc/elements/1.1/description",
    "http://purl.org/dc/terms/description",
}
_NUMERIC = re.compile(
    rf"{_XSD}(decimal|double|float|(unsigned)?(byte|short|int|long)|\w*integer)", re.I
)


def parse_rdf(text: str, filename: str, syntax: str) -> FileContents:
    if syntax == "rdf":
        _check_xml(text)
    graph = _Graph(filename, hashlib.sha256(f"{filename!r}{text}".encode()).hexdigest()[:16])
    try:
        for quad in parse(text, RdfFormat.from_extension(syntax), base_iri=_BASE):
            graph.add(quad)
    except SyntaxError as error:
        cause = repr(re.sub(r"^Parser error .*?: ", "", error.msg)[:300])[1:-1]  # printable
        raise (LineError(error.lineno, cause) if error.lineno else InputError(cause)) from None
    return graph.contents()


def _check_xml(text: str) -> None:
    """Expat knows line numbers, notices a cut-off file, and stops entities that multiply."""
    parser = expat.ParserCreate()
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
    document = text.lstrip()
    try:
        parser.Parse(document, True)
    except expat.ExpatError as error:
        line = error.lineno + text.count("\n", 0, len(text) - len(document))
        raise LineError(line, f"not valid XML: {expat.ErrorString(error.code)}") from None


class _Graph:
    def __init__(self, filename: str, scope: str) -> None:
        self._filename = filename
        self._scope = scope
        self._collector = Collector()
        self._blank_nodes: dict[str, str] = {}
        self._names: list[tuple[tuple[int, bool], str, str]] = []  # preference, id, name

    def add(self, quad: Quad) -> None:
        subject, value = quad.subject, quad.object
        if not isinstance(subject, NamedNode | BlankNode) or not isinstance(
            value, NamedNode | BlankNode | Literal
        ):
            self._collector.left_out["statements about statements"] += 1
            return
        head, relation = self._id(subject), self._id(quad.predicate)
        if isinstance(value, Literal):
            self._add_literal(head, relation, value)
        else:
            self._collector.statements.append(Statement(head, relation, self._id(value)))

    def contents(self) -> FileContents:
        for _, id, name in sorted(self._names, key=lambda entry: entry[0]):
            self._collector.add_names(id, [name])
        return self._collector.contents()

    def _id(self, node: NamedNode | BlankNode) -> str:
        if isinstance(node, NamedNode):
            return self._collector.ids[node.value.removeprefix(_BASE) or self._filename]
        # Numbered by appearance, so that reading a file twice gives the same facts.
        fresh = f"_:{self._scope}-{len(self._blank_nodes)}"
        return self._blank_nodes.setdefault(node.value, fresh)

    def _add_literal(self, head: str, relation: str, literal: Literal) -> None:
        collector, datatype, language = self._collector, literal.datatype.value, literal.language
        try:
            if relation in _LABEL_RANKS and (name := " ".join(literal.value.split())):
                foreign = language is not None and language.partition("-")[0] != "en"
                self._names.append(((_LABEL_RANKS[relation], foreign), head, clean_text(name)))
            elif relation in _PROSE:
                collector.left_out["comments"] += 1
            elif language or datatype == _XSD + "string":
                tail = collector.ids[literal.value.strip()]
                collector.statements.append(Statement(head, relation, tail))
            elif _NUMERIC.fullmatch(datatype):
                collector.left_out["numeric literals"] += 1
            else:
                collector.left_out["other typed literals"] += 1
        except InputError:
            collector.left_out["texts that cannot be names"] += 1

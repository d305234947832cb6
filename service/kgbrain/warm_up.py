"""`python -m kgbrain.warm_up` compiles the serving kernels, so that no start waits for it."""

from kgbrain.knowledge import Knowledge
from kgbrain.knowledge.directory import Directory
from kgbrain.knowledge.records import INTERVAL, records
from kgbrain_model.facts import Question, Statement
from kgbrain_model.warm_up import compile_kernels


def load_knowledge_kernels() -> None:
    """Each is loaded on first use, for which no request should wait."""
    fact, question = Statement("a", "r", "b"), Question("a", "r")
    knowledge = Knowledge.of([fact], {})
    knowledge.repack()
    for read in (knowledge.known, knowledge.answers, knowledge.count, knowledge.excluded):
        read(question)
    knowledge.confidences(question)
    knowledge.lookup(fact.triple)
    knowledge.questions("a")
    knowledge.subjects("r")
    knowledge.stored_rows(knowledge.statements().facts)
    Directory(knowledge).entities.called("A")
    knowledge.history.add(records(INTERVAL, knowledge.statements().facts))
    knowledge.history.of(0, 0, 0.0)


if __name__ == "__main__":
    load_knowledge_kernels()
    compile_kernels()

"""How many confident guesses does one unrelated fact and a retraining change?

python -m benchmarks.churn [DATA] [--steps 500]
"""

import json
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from kgbrain.demo import DEMO_DATA
from kgbrain_model.facts import CONFIDENT, Question, Triple
from kgbrain_model.folder import load_model
from kgbrain_model.inference.predictor import Predictor
from kgbrain_training.data.folder import read_training_data
from kgbrain_training.data.split import judging_part
from kgbrain_training.data.training_data import TrainingData
from kgbrain_training.options import TrainOptions
from kgbrain_training.pipeline import train

MOST_ANSWERS = 100  # to one question


def confident_guesses(model: Path, facts: list[Triple]) -> set[Triple]:
    """From asking every entity every relation, in both directions."""
    predictor, found = Predictor.of_facts(load_model(model), facts), set()
    relations = sorted({relation for _, relation, _ in facts})
    for entity in sorted({name for head, _, tail in facts for name in (head, tail)}):
        questions = [Question(entity, one, back) for one in relations for back in (False, True)]
        for question, ranking in zip(questions, predictor.rank(questions), strict=True):
            sure = [guess for guess in ranking.top(MOST_ANSWERS) if guess.probability >= CONFIDENT]
            found |= {question.answered_by(guess.entity) for guess in sure}
    return found


def main(data: Annotated[Path, typer.Argument()] = DEMO_DATA, steps: int = 500) -> None:
    """The first model is trained as by `kgbrain train`, and its successors as by the worker."""
    facts, options = read_training_data(data).facts, TrainOptions(steps=steps)
    grown = [*facts, ("unrelated thing", facts[0][1], "other unrelated thing")]
    rest, withheld = judging_part(grown)
    with tempfile.TemporaryDirectory() as folder:
        first, second = Path(folder, "first"), Path(folder, "second")
        train(TrainingData(facts), first, options)
        before = confident_guesses(first, facts)
        for start, parent in (("warm", first), ("cold", None)):
            train(TrainingData(rest, withheld=withheld), second, options, warm_start=parent)
            after = confident_guesses(second, grown)
            changes = {"dropped": len(before - after), "new": len(after - before)}
            print(json.dumps({"start": start, "confident": len(before), **changes}), flush=True)


if __name__ == "__main__":
    typer.run(main)

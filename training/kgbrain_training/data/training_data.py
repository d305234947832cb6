"""What training is given, wherever it came from."""

from dataclasses import dataclass, field

from kgbrain_model.facts import Label, Statement, Triple


@dataclass(frozen=True)
class TrainingData:
    facts: list[Triple]
    # Empty: training holds out some of `facts` by itself.
    valid: list[Triple] = field(default_factory=list)
    # Known to be false: trained as negatives, and stored with the model.
    denied: list[Triple] = field(default_factory=list)
    # Known to be false: they fit `/check` and nothing else.
    valid_negatives: list[Triple] = field(default_factory=list)
    # Stored with the model but never fitted on, so that they can judge it.
    withheld: list[Triple] = field(default_factory=list)
    labels: dict[str, Label] = field(default_factory=dict)
    # The statements that have a source or a confidence below 1, the doubted ones among them. They
    # are only stored with the model, so that a store that starts from it loses nothing.
    qualified: list[Statement] = field(default_factory=list)

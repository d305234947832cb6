"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer


def option(name: str, help: str, **settings: Any) -> Any:
    """`--name`, which the variable KGBRAIN_NAME sets too."""
    variable = "KGBRAIN_" + name.upper().replace("-", "_")
    return typer.Option(f"--{name}", envvar=variable, help=help, **settings)


DataDir = Annotated[
    Path | None, option("data-dir", "Holds models and the embedded store [default: user data].")
]
RedisUrl = Annotated[str | None, option("redis-url", "Keep facts in this Redis.")]
Graph = Annotated[str | None, option("graph", "A named graph [default: the common one].")]
Json = Annotated[bool, option("json", "Print JSON.")]
Port = Annotated[int, option("port", "Listen on this port.", min=1, max=65535)]
Columns = Annotated[
    str | None,
    option("columns", "What a table's columns hold, such as head,tail,relation; - skips one."),
]

Encoder = Annotated[str | None, option("encoder", "gi-kbgat (default), lsa-gat, kbgat or none.")]
Decoder = Annotated[
    str | None,
    option("decoder", "conv-transr (default), conv-transe, interacte, lsa-conv or convkb."),
]
Preset = Annotated[
    str | None, option("preset", "fast (default), or a paper's own recipe: see docs/models.md.")
]
Ablate = Annotated[
    list[str] | None,
    option("ablate", "Leave out gate, relation-update, cycles, triangles, stars or network."),
]
TextModel = Annotated[
    str | None, option("text-model", "A name on the Hugging Face hub, a folder, or none.")
]
Minutes = Annotated[float | None, option("minutes", "Time budget [default: sized to the graph].")]
Steps = Annotated[int | None, option("steps", "Train for this many steps.")]
Seed = Annotated[int | None, option("seed", "Random seed [default: 0].")]
Device = Annotated[str | None, option("device", "auto (default), cpu or cuda.")]
Resume = Annotated[bool, option("resume", "Continue an interrupted run.")]

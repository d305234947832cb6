"""What a user may choose about a training run. Everything else follows from the graph."""

from typing import Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, Field


class TrainOptions(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    encoder: str | None = None  # None: the preset's
    decoder: str | None = None
    preset: str = "fast"
    ablate: tuple[str, ...] = ()
    minutes: float | None = Field(None, gt=0)  # None: sized to the graph, unless `steps` is set
    steps: int | None = Field(None, ge=1)
    seed: int = Field(0, ge=0, lt=2**32)
    device: Literal["auto", "cpu", "cuda"] = "auto"
    resume: bool = False


class Progress(NamedTuple):
    stage: str
    fraction: float  # of the whole run
    seconds_left: float
    valid_mrr: float | None = None

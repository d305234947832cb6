"""How long `POST /forget` takes on a model's graph, and how questions fare meanwhile."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import typer

from kgbrain_model.folder import load_model
from tests.service.processes import Service


def main(model: Path) -> None:
    """Forgets the head of the model's first fact, while asking about its last."""
    loaded = load_model(model)
    (forgotten, _, _), (head, relation, _) = loaded.vocabulary.decode(
        loaded.fact_ids.facts[[0, -1]]
    )
    with (
        TemporaryDirectory() as folder,
        Service(
            "--data-dir", folder, "--model", model, "--no-retrain", log=Path(folder, "log")
        ) as service,
        httpx.Client(base_url=service.url, timeout=600, trust_env=False) as http,
        ThreadPoolExecutor(1) as pool,
    ):
        forgetting = pool.submit(http.post, "/forget", json={"entities": [forgotten]})
        answers = []
        while not forgetting.done():
            answers.append(http.post("/complete", json={"head": head, "relation": relation}))
            time.sleep(0.1)
        reply = forgetting.result().raise_for_status()
    figures = {
        "seconds": round(reply.elapsed.total_seconds(), 1),
        "facts erased": reply.json()["facts"],
        "questions": len(answers),
        "failed or without a model": sum(not one.json().get("model") for one in answers),
        "slowest, s": round(max(one.elapsed.total_seconds() for one in answers), 2),
    }
    print(json.dumps(figures))


if __name__ == "__main__":
    typer.run(main)

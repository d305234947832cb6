"""The heavy part of a run, in a process of its own: read the facts, train, and judge."""

import logging
import multiprocessing
import os
import shutil
import signal
import threading
from collections.abc import Callable
from functools import cache, partial
from multiprocessing.connection import Connection
from pathlib import Path
from typing import NamedTuple

import numpy as np

from kgbrain.garbage import collect_rarely
from kgbrain.knowledge import Knowledge
from kgbrain.knowledge.layers import DENIED, HELD, standings_of
from kgbrain.logs import configure_logs
from kgbrain.registry.control import Control, RunProgress, RunResult, Version
from kgbrain.registry.versions import Registry, version_of
from kgbrain.retrain.options import RunOptions
from kgbrain.store import Store
from kgbrain.store.replica import Replica
from kgbrain_model.errors import KgbrainError, ModelFolderError
from kgbrain_model.folder import Model, load_model
from kgbrain_model.graph.names import MISSING
from kgbrain_model.inference.model_cache import make_cache
from kgbrain_model.threads import leave_a_core_free
from kgbrain_model.words import files
from kgbrain_training.data.split import MIN_FACTS, judging_part
from kgbrain_training.data.training_data import TrainingData
from kgbrain_training.options import require_training

logger = logging.getLogger(__name__)


class Order(NamedTuple):
    open_store: Callable[[], Store]
    control: Control
    options: RunOptions
    out: Path
    started: float  # a reading of time.monotonic, from which the budget counts


class Report(NamedTuple):
    result: RunResult
    changes: int | None = None  # the log's count of changes that the result settles
    version: Version | None = None  # of the model at `Order.out`, if it is to be promoted
    is_best: bool = False
    # The active model is damaged, missing or a stand-in, so it steps down even if none is promoted.
    without_active: bool = False
    fallback: str | None = None  # then serves


def work(order: Order, pipe: Connection) -> None:
    """The process's entry. It sends RunProgress as it goes, and then one Report."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides
    os.dup2(2, 1)  # stdout is for the parent's result
    collect_rarely()
    if order.options.log_level:
        configure_logs(order.options.log_level)
    if order.options.leaves_a_core:
        leave_a_core_free()
    threading.Thread(target=_die_with_parent, daemon=True).start()
    try:
        report = make_candidate(order, pipe.send)
    except Exception as error:
        if not isinstance(error, KgbrainError | OSError):
            logger.exception("retraining failed")
        report = Report(RunResult(outcome="failed", reason=str(error) or type(error).__name__))
    pipe.send(report)


def make_candidate(order: Order, tell: Callable[[RunProgress], None]) -> Report:
    control, options = order.control, order.options
    if options.given.get("device") == "cuda":
        require_training()
        from kgbrain_training.devices import choose_device

        choose_device("cuda")

    tell(RunProgress(stage="reading facts"))
    with order.open_store() as store:
        registry = Registry(store)
        earlier = registry.first_sound(control)
        rivals = _rivals(earlier, registry, control)
    serving = rivals[0].manifest.id if rivals else None
    if control.pinned and serving == control.active:
        reason = f"model {control.active} is pinned: `kgbrain models unpin` lets it be replaced"
        return Report(RunResult(outcome="rejected", reason=reason))
    report = _challenge(order, earlier, rivals, tell)
    return report._replace(without_active=serving != control.active, fallback=serving)


def _challenge(
    order: Order, earlier: Model | None, rivals: list[Model], tell: Callable[[RunProgress], None]
) -> Report:
    """The `earlier` model hands on its options and its text model, even if it is a stand-in."""
    control, options, serving = order.control, order.options, rivals[0] if rivals else None
    inherited = earlier.manifest.options if earlier else {}
    is_current = (
        serving and serving.manifest.id == control.active and not serving.manifest.is_outdated
    )
    may_rest = is_current and not (options.cold or options.changes_architecture(inherited))
    with order.open_store() as store:
        replica = cache(partial(Replica, store))
        if serving and may_rest and files.chosen(options.over(inherited).text_model) != files.NONE:
            may_rest = serving.labels == dict(replica().knowledge.labels)  # they count as no change
        if may_rest and store.head().changes == control.settled:
            return _unchanged("nothing has changed since the last run", control.settled)
        data, changes = _training_data(replica().knowledge), replica().head.changes
        del replica
    facts = data.facts + data.withheld
    if len(data.facts) < MIN_FACTS:
        return _unchanged(f"training needs {MIN_FACTS} lasting facts, not {len(facts)}", changes)
    if serving and may_rest and _was_trained_on(serving, data):
        return _unchanged("the serving model was trained on these very facts", changes)

    tell(RunProgress(stage="loading torch"))
    require_training()
    from kgbrain.retrain.judge import judge
    from kgbrain_training.pipeline import train

    shutil.rmtree(order.out, ignore_errors=True)  # a resumed run may have got this far
    manifest = train(
        data,
        order.out,
        options.over(inherited),
        warm_start=rivals[0].path if rivals and not options.cold else None,
        earlier=earlier.path if earlier else None,
        on_progress=lambda progress: tell(RunProgress(**progress._asdict())),
        started=order.started,
    )
    tell(RunProgress(stage="judging", fraction=1.0))
    verdict = judge(load_model(order.out), rivals, facts, data.withheld, manifest.options["device"])
    result = RunResult(
        outcome="promoted" if verdict.accepted else "rejected",
        model=manifest.id,
        **verdict._asdict(),
    )
    if verdict.accepted:  # here, since the parent must go on renewing its lease
        make_cache(load_model(order.out))
    version = version_of(manifest, verified=verdict.verified, changes=changes)
    if verdict.mrr is not None:
        version.quality |= {"judged_mrr": verdict.mrr, "judged_facts": verdict.judged_facts}
    return Report(result, changes, version if verdict.accepted else None, verdict.is_best)


def _rivals(serving: Model | None, registry: Registry, control: Control) -> list[Model]:
    """The serving model and the best one so far, if that is sound.

    A stand-in is no rival, since its weights have learnt from what is forgotten.
    """
    if serving is None or serving.manifest.is_stand_in:
        return []
    if control.champion and control.champion not in (control.active, serving.manifest.id):
        try:
            return [serving, load_model(registry.path(control.champion))]
        except (ModelFolderError, OSError) as error:
            logger.warning("retraining without model %s: %s", control.champion, error)
    return [serving]


def _training_data(knowledge: Knowledge) -> TrainingData:
    """Lasting knowledge only, sorted so that the order of writes does not change the model."""
    statements = knowledge.statements()
    lasting = statements.take(np.isnan(statements.details.expires_at))
    standings = standings_of(lasting.details)
    facts, denied = (sorted(lasting.take(standings == one).triples()) for one in (HELD, DENIED))
    rest, withheld = judging_part(facts)
    if len(rest) < MIN_FACTS:
        rest, withheld = facts, []
    qualified = lasting.take((lasting.details.confidence < 1) | (lasting.details.source != MISSING))
    labels = dict(knowledge.labels)
    return TrainingData(
        rest, denied=denied, withheld=withheld, labels=labels, qualified=list(qualified)
    )


def _was_trained_on(model: Model, data: TrainingData) -> bool:
    same_denials = set(model.denied()) == set(data.denied)
    return same_denials and set(model.facts()) == {*data.facts, *data.withheld}


def _unchanged(reason: str, changes: int) -> Report:
    return Report(RunResult(outcome="unchanged", reason=reason), changes)


def _die_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)

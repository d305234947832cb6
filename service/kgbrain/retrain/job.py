"""One run: take the lease, have a child process make a candidate, and publish the result.

This process stays light and responsive, so it keeps the lease however busy training is, and it
outlives a child that runs out of memory.
"""

import multiprocessing
import shutil
import time
from collections.abc import Callable
from contextlib import suppress

from kgbrain.registry.control import Control, Home, RunProgress, RunResult, read_control
from kgbrain.registry.home import GuestError, home_here, is_home
from kgbrain.registry.versions import Registry
from kgbrain.retrain.candidate import Order, Report, work
from kgbrain.retrain.lease import HeldLease, LeaseLostError, try_lease
from kgbrain.retrain.options import RunOptions
from kgbrain.store import Store
from kgbrain.store.errors import StoreUnavailableError
from kgbrain_model.errors import KgbrainError

RENEW_SECONDS = 1.0
PUBLISH_PATIENCE_SECONDS = 300.0  # a finished model is worth waiting out an outage for


class Job:
    def __init__(
        self,
        store: Store,
        open_store: Callable[[], Store],
        options: RunOptions,
        on_progress: Callable[[RunProgress], None] = lambda progress: None,
    ) -> None:
        """`open_store` is pickled, to open `store` again in the child."""
        self.store = store
        self._open_store = open_store
        self._options = options
        self._on_progress = on_progress
        self._registry = Registry(store)

    def run(self, wanted: Callable[[Control], bool] = lambda control: True) -> RunResult:
        started, control = time.monotonic(), read_control(self.store)
        if not (self._options.cold or is_home(self.store, control)):
            return RunResult(outcome="failed", reason=str(GuestError(self.store, control)))
        with try_lease(self.store, lambda now: wanted(now) and not now.is_erasing) as lease:
            if lease is None:
                other = "an erasure" if read_control(self.store).is_erasing else "another run"
                return RunResult(outcome="busy", reason=f"{other} is in progress")
            out = lease.folder / "model"
            try:
                lease.prepare_folder(resume=self._options.given.get("resume", False))
                order = Order(self._open_store, lease.control, self._options, out, started)
                report = self._supervise(order, lease)
                if report.version:
                    lease.renew(RunProgress(stage="installing", fraction=1.0))  # it may be lost
                    lease.install(report.version.id, out)
            except LeaseLostError as error:  # its checkpoint may hold what has been forgotten
                shutil.rmtree(lease.folder, ignore_errors=True)
                report = Report(RunResult(outcome="failed", reason=str(error)))
            except (KgbrainError, OSError) as error:
                report = Report(RunResult(outcome="failed", reason=str(error)))
            if report.result.outcome != "failed":  # else `--resume` may want its checkpoint
                shutil.rmtree(lease.folder, ignore_errors=True)
            report.result.seconds = round(time.monotonic() - started, 3)
            return self._publish(report, lease)

    def _supervise(self, order: Order, lease: HeldLease) -> Report:
        context = multiprocessing.get_context("spawn")
        pipe, childs_end = context.Pipe(duplex=False)
        child = context.Process(target=work, args=(order, childs_end), name="retrain")
        child.start()
        childs_end.close()
        progress, renewed = RunProgress(stage="starting"), time.monotonic()
        try:
            while True:
                stage = progress.stage
                if pipe.poll(RENEW_SECONDS):
                    message = pipe.recv()
                    if isinstance(message, Report):
                        return message
                    progress = message
                if progress.stage != stage or time.monotonic() - renewed >= RENEW_SECONDS:
                    lease.renew(progress)
                    self._on_progress(progress)
                    renewed = time.monotonic()
        except EOFError:
            child.join(10)
            reason = f"the training process died with code {child.exitcode}; stage: {stage}"
            return Report(RunResult(outcome="failed", reason=reason))
        finally:
            child.kill()
            child.join()
            pipe.close()

    def _publish(self, report: Report, lease: HeldLease) -> RunResult:
        deadline = time.monotonic() + (PUBLISH_PATIENCE_SECONDS if report.version else 0)
        report.result.finished_at = self.store.clock.wall_now()
        while True:
            try:
                result = self._record(report, lease)
                break
            except StoreUnavailableError:
                if time.monotonic() >= deadline:
                    raise
                self._on_progress(RunProgress(stage="waiting for the store", fraction=1.0))
                time.sleep(RENEW_SECONDS)
        if report.version and result.outcome != "promoted":
            self._registry.remove(report.version.id)
        with suppress(StoreUnavailableError):  # the next run does both too
            self._registry.drop_stand_ins(read_control(self.store))
            if result.outcome == "promoted":
                self._registry.prune(self._options.keep_models)
        return result

    def _record(self, report: Report, lease: HeldLease) -> RunResult:
        home = home_here(self.store) if report.version else None
        try:
            return lease.update(lambda control: _conclude(control, lease.control, report, home))
        except LeaseLostError as error:
            # An attempt whose reply was lost may have gone through, and ended the lease itself.
            if report.version and report.version.id in read_control(self.store).versions:
                return report.result
            return RunResult(outcome="failed", reason=str(error), seconds=report.result.seconds)


def _conclude(control: Control, at_start: Control, report: Report, home: Home | None) -> RunResult:
    result, version = report.result, report.version
    if (control.active, control.pinned) != (at_start.active, at_start.pinned):
        if version:
            reason = f"an operator chose model {control.active} during the run"
            result = result.model_copy(update={"outcome": "rejected", "reason": reason})
    elif report.changes is not None:
        control.settled = report.changes
        if report.without_active:
            if control.champion == control.active:
                control.champion = report.fallback
            control.active, control.pinned = report.fallback, False
        if version:
            control.versions[version.id] = version
            control.active, control.home = version.id, home
            if report.is_best:
                control.champion = version.id
    control.end_run(result)
    return result

"""What follows the last step: export the network, fit the fuser, and write the model folder."""

import secrets
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from kgbrain_model import folder
from kgbrain_model.features import columns
from kgbrain_model.features.embeddings import Embeddings
from kgbrain_model.features.featuriser import Trained
from kgbrain_model.folder.manifest import FuserFit, Manifest
from kgbrain_model.graph.index import Graph
from kgbrain_model.inference.runtime import FuserSession, Scorer
from kgbrain_training import warm_start
from kgbrain_training.budget import Budget, Work
from kgbrain_training.devices import device_name
from kgbrain_training.embeddings.loop import History
from kgbrain_training.embeddings.models import encode_all
from kgbrain_training.embeddings.trainer import Trainer
from kgbrain_training.export.onnx_graphs import export_complex, export_fuser, export_network
from kgbrain_training.fuser.checker_fit import fit_checker
from kgbrain_training.fuser.examples import Source
from kgbrain_training.fuser.fit import FuserTrainer
from kgbrain_training.fuser.workload import Workload
from kgbrain_training.report.page import write_report
from kgbrain_training.run import TrainingRun

REHEARSED_QUESTIONS, MOST_REHEARSED = 256, 2048
REHEARSED_SHARE = 0.01  # of the facts, between those two


@dataclass
class Finishing:
    run: TrainingRun
    trainer: Trainer
    fuser_trainer: FuserTrainer
    budget: Budget
    out: Path

    def work(self, steps: int) -> Work:
        """What `write` does after so many steps."""
        workload = self.run.fuser_workload(steps)
        fits_fuser = not self._keeps_fuser(workload)
        return {"export": 1, **workload.work(fits_fuser, has_words=bool(self.run.words))}

    def rehearse(self) -> None:
        """Export the network as it is and ask it some questions, for the budget to time both."""
        train = self.run.training_set.train
        count = min(max(REHEARSED_QUESTIONS, round(REHEARSED_SHARE * len(train))), MOST_REHEARSED)
        asked = train[np.linspace(0, len(train) - 1, count, dtype=np.int64)]
        with folder.draft_of(self.out) as draft:
            with self.budget.measure("export"):
                served = self._export_network(draft)
                self._export_fuser(draft)
            served.ask_edges(asked[::2])  # each thread loads the kernels and takes its memory
            with self.budget.measure("scored question", len(asked) // 2):
                served.ask_edges(asked[1::2])

    def write(self, history: History) -> Manifest:
        run, fuser_trainer, training_set = self.run, self.fuser_trainer, self.run.training_set
        self.budget.expect(self.work(self.trainer.steps))
        self.budget.report("export")
        torch.manual_seed(run.options.seed)
        workload = run.fuser_workload(self.trainer.steps)
        with folder.staged(self.out) as draft:
            served = self._export_network(draft)
            if run.parent and self._keeps_fuser(workload):
                fitted, quality = run.parent.manifest.fuser, run.parent.manifest.quality
            else:
                fitted = FuserFit(facts=training_set.size.facts, questions=workload.held_out)
                quality = fuser_trainer.fit(served, workload)
            self._export_fuser(draft)
            self.budget.report("check")
            checker = fit_checker(
                training_set, served, FuserSession(draft), workload.checked, fuser_trainer.rng
            )
            weights = warm_start.kept_weights(self.trainer, fuser_trainer.fuser)
            parts = folder.Parts(
                vocabulary=training_set.vocabulary,
                labels=run.data.labels,
                fact_ids=training_set.fact_ids,
                qualified=run.data.qualified,
                statistics=fuser_trainer.statistics,
                checker=checker,
                weights={name: tensor.cpu().numpy() for name, tensor in weights.items()},
            )
            folder.write_parts(draft, parts)
            if run.words:
                folder.write_words(draft, run.words.table, run.words.files)
            manifest = self._manifest(history, fitted, quality)
            path_types, vocabulary = fuser_trainer.statistics.path_types, training_set.vocabulary
            write_report(
                draft, manifest, fuser_trainer.held_out, path_types, vocabulary, run.data.labels
            )
            return folder.seal(draft, manifest)

    def _keeps_fuser(self, workload: Workload) -> bool:
        parent, training_set = self.run.parent, self.run.training_set
        return bool(parent and warm_start.has_better_fuser(parent, training_set, workload.held_out))

    def _export_network(self, draft: Path) -> Source:
        """Returns the model as it will be served."""
        training_set, models = self.run.training_set, self.trainer.average
        if self.run.recipe.architecture.is_left_out:
            export_complex(draft, models.complex)
        else:
            encoded = encode_all(models.network, self.trainer.sampler, self.run.recipe.full_fan_out)
            export_network(draft, models.network, *encoded, models.complex)
        embeddings = Embeddings.of(
            models.complex.entities.cpu().numpy(), models.complex.relations.cpu().numpy()
        )
        memory = Graph(training_set.fact_ids.memorised, training_set.size.entities)
        words = self.run.words.table if self.run.words else None
        trained = Trained.of(Scorer(draft), embeddings, memory, words, draft)
        served = Source(training_set.graph, self.fuser_trainer.statistics, trained)
        return served.with_newcomers(np.empty(0, np.int64))

    def _export_fuser(self, draft: Path) -> None:
        fuser_trainer = self.fuser_trainer
        sample = fuser_trainer.sample.take(fuser_trainer.sample.everything()[:8])
        export_fuser(draft, fuser_trainer.fuser, sample.features, sample.mask == 0, sample.relation)

    def _manifest(self, history: History, fitted: FuserFit, quality: dict[str, float]) -> Manifest:
        run, size, processes = self.run, self.run.training_set.size, self.trainer.world.size
        return Manifest(
            id=time.strftime("%Y%m%d-%H%M%S-", time.gmtime()) + secrets.token_hex(3),
            created_at=time.time(),
            parent=run.parent.manifest.id if run.parent else None,
            options=run.options.model_dump(mode="json"),
            recipe=run.recipe.as_json(),
            steps=self.trainer.steps,
            seconds=round(self.budget.elapsed, 1),
            device=device_name(run.device) + (f" × {processes}" if processes > 1 else ""),
            entities=size.entities,
            relations=size.relations // 2,
            facts=len(run.training_set.fact_ids.facts),
            features=columns.NAMES,
            text_model=run.words.name if run.words else None,
            fuser=fitted,
            quality=quality | {f"{name}_mrr": mrr for name, mrr in history.best_mrr.items()},
            curve=history.curve,
        )

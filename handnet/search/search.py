"""A search from the user's side: prepare it, follow it, and publish its result."""

import tempfile
from dataclasses import replace
from pathlib import Path

import ray

from handnet.cluster import IS_EMBEDDED
from handnet.cluster.remote_task import RemoteTask
from handnet.cluster.session import reachable
from handnet.data.mixture import read_phase_data
from handnet.errors import HandnetError
from handnet.registry.mlflow_logger import MlflowLogger
from handnet.registry.runs import Run, RunDescription
from handnet.registry.store import mlflow_errors
from handnet.search import report
from handnet.search.plan import Plan, run_folder, start_key, start_variants
from handnet.search.space import Space
from handnet.search.state import Budget, SearchState, Trial
from handnet.search.tracking import Family, status_of, winner_tags
from handnet.search.trainable import Progress
from handnet.search.tuner import run_trials
from handnet.training.placement import Placement
from handnet.utils.files import digest_json
from handnet.utils.progress import open_console, plain_lines
from handnet.workflow.fingerprints import code_digests, fingerprint
from handnet.workflow.paths import Paths, project_cache
from handnet.workflow.phase import Phase
from handnet.workflow.provenance import (
    FOLDER_TAG,
    describe_run,
    open_store,
)
from handnet.workflow.publish import publish_model
from handnet.workflow.start_model import DIGEST_TAG, load_start, start_of
from handnet.workflow.workspace import alone_in, open_storage


class Search:
    """Its folder is named by all that decides its trials, so the same command continues it."""

    def __init__(self, space: Space) -> None:
        settings, phase = space.settings, space.phase
        self.space = space
        self.phase, self.store = Phase(phase, settings, Paths.of(phase)), open_store(settings)
        self.data_folder = self.phase.data
        self.data_digest = project_cache().digest_path(self.data_folder)
        self.dataset = read_phase_data(self.data_folder)
        self.starts = {
            start_key(variant, phase): load_start(replace(self.phase, settings=variant), self.store)
            for variant in start_variants(space)
        }
        identity = [
            fingerprint("train", phase, settings),
            code_digests("handnet.search.searcher"),
            {key: repr(dimension) for key, dimension in space.dimensions.items()},
            self.data_digest,
            [tags.get(DIGEST_TAG) for _, tags in self.starts.values()],
        ]
        self.name = f"{phase}-{digest_json(identity)[:16]}"
        self.folder = open_storage(settings.compute) / "searches" / self.name

    def run(self, budget: Budget | None, placement: Placement, slots: int) -> Trial:
        """Returns the winner. Without a budget, a search keeps the one that it had."""
        with alone_in(f"search-{self.name}"):
            state = SearchState.load(self.folder).continued(budget)
            if not state.trials:
                self.folder.clear()
            state.save(self.folder)
            family = self._family(state)
            if state.trials:
                ended = len(state.trials) - len(state.running())
                print(f"Continuing the search in {self.folder} (trials ended: {ended}).")
            if state.has_room or state.running():
                print(f"Running {slots} at a time, each on {placement}.", flush=True)
                self._follow(self._plan(placement, slots), family)
            return self._publish(SearchState.load(self.folder), family)

    def _family(self, state: SearchState) -> Family:
        ranges = {key: str(dimension) for key, dimension in self.space.dimensions.items()}
        tags = {FOLDER_TAG: f"searches/{self.name}"}
        parent = describe_run(self.phase, self.dataset, state.key, tags, params=ranges)
        return Family(replace(parent, name=f"search-{parent.name}"), self.space, self.starts)

    def _plan(self, placement: Placement, slots: int) -> Plan:
        storage = open_storage(self.space.settings.compute)
        starts = {key: ray.put(start) for key, (start, _) in self.starts.items()}
        dataset = reachable(self.data_folder, storage, project_cache())
        earlier = None
        if any(start_of(v, self.space.phase) == "pretrain" for v in start_variants(self.space)):
            earlier = reachable(self.phase.pretraining_data, storage, project_cache())
        return Plan(self.space, starts, dataset, placement, slots, self.folder, earlier)

    def _follow(self, plan: Plan, family: Family) -> None:
        lines = plain_lines(lambda: "the trials are running", open_console())
        with MlflowLogger(self.store) as logger, lines:
            logger.log(family.parent, [])
            for trial, progress in RemoteTask(run_trials, plan):
                logger.log(child := family.child(trial), progress.history)
                _announce(trial, progress)
                if trial.outcome != "running":
                    logger.set_status(child, *status_of(trial))
                    self._confirm_data()
            logger.set_status(family.parent, "FINISHED")

    def _confirm_data(self) -> None:
        """An embedded Ray's trials read the project's own copy, which DVC may rewrite."""
        if IS_EMBEDDED and project_cache().digest_path(self.data_folder) != self.data_digest:
            raise HandnetError(f"{self.data_folder} changed, so the trials cannot be compared")

    def _publish(self, state: SearchState, family: Family) -> Trial:
        folder, winner = Path("reports", f"search-{self.space.phase}"), state.winner
        report.write_report(state, self.space, family.parent.name, folder)
        if self.space.settings.compute.storage:
            (self.folder / "reports").upload(folder)
        print(f"\n{report.table(state, self.space)}\n\n{report.verdict(state)}")
        with mlflow_errors("take the search; run the same command again"):
            parent = Run.open(self.store, family.parent)
            for trial in state.trials:  # whatever an interruption or an absent server missed
                child = Run.open(self.store, family.child(trial))
                child.log(run_folder(self.folder, trial).history() or [])
                child.set_status(*status_of(trial))
            parent.log_report(
                {"best/mAP": winner.best["val/mAP"], "best/score": winner.score} if winner else {},
                folder,
                "report",
            )
            if winner is None:
                parent.set_status("FAILED")
                raise HandnetError(f"every trial failed; {folder / 'trials.json'} says why")
            parent.set_status("FINISHED", winner_tags(winner))
            self._register(winner, family.child(winner))
        print(f"The report is in {folder}, and in the MLflow run {parent.id}.")
        return winner

    def _register(self, winner: Trial, description: RunDescription) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            run_folder(self.folder, winner).model.download(model := Path(scratch))
            publish_model(
                self.phase, model, Run.open(self.store, description), description, winner.best, {}
            )


def _announce(trial: Trial, progress: Progress) -> None:
    lines = list(progress.notices)
    if progress.scores and not progress.failure:
        lines.append(f"epoch {len(trial.epochs)}, val mAP {trial.epochs[-1]['val/mAP']:.2f}")
    if trial.outcome != "running":
        reason = trial.reason.partition("\n")[0]
        lines.append(trial.outcome + f" ({reason})" * bool(reason))
    for line in lines:
        print(f"trial {trial.number}: {line}", flush=True)

"""Scoring files on a Ray cluster. Each file is a Ray Data task, and each worker holds one model.

A worker runs the same job as a single process. If it dies, Ray gives its file to another worker,
which resumes from the journal. Every node must see the files and the model at the same paths.
"""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from comet_sauqe.errors import SauqeError
from comet_sauqe.io.formats.document import ReadOptions
from comet_sauqe.io.formats.registry import open_document
from comet_sauqe.jobs.job import Job
from comet_sauqe.jobs.outputs import write_scores
from comet_sauqe.jobs.session import ScoringSession
from comet_sauqe.storage.names import read_hparams, require_model

_CORES_PER_WORKER = 4  # a model takes about 1 GB, which the cores of one worker share


class WorkerPlan(NamedTuple):
    """The number of workers, and the cores and GPUs of each."""

    worker_count: int
    core_count: int
    gpu_count: int


def score_on_ray(
    address: str,
    files: Mapping[Path, Path],
    options: ReadOptions,
    session: ScoringSession,
    output_format: str | None,
    worker_count: int | None,
) -> Iterator[str]:
    """Score files on a cluster, and yield a summary of each when it is complete.

    Args:
        address: The address of a running cluster, as `ray.init` takes it.
        files: The output path for each input path.
        options: How to read the inputs.
        session: The model and its settings.
        output_format: As for `write_scores`.
        worker_count: With None, it is derived from the cluster's resources.

    Raises:
        SauqeError: If the cluster is unreachable or too small, or at the end if any file failed.
    """
    import ray.data

    model_directory = require_model(session.model_name)
    if Path(session.model_name).exists():  # a worker has another working directory
        session = replace(session, model_name=str(model_directory.absolute()))
    try:
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (ConnectionError, ValueError) as error:
        raise SauqeError(f"no Ray cluster at {address}: {str(error).splitlines()[0]}") from None
    try:
        logging.getLogger("ray.data").setLevel(logging.ERROR)
        context = ray.data.DataContext.get_current()
        context.enable_progress_bars = False
        # By default Ray fails after 30 minutes with no task output, and a file can take longer.
        context.execution_no_progress_timeout_s = -1
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        plan = plan_workers(nodes, session.gpus, len(files), worker_count)
        session, digest = (
            replace(session, gpus=plan.gpu_count),
            read_hparams(model_directory)["hash"],
        )
        tasks = [
            {"input": str(i.absolute()), "output": str(o.absolute())} for i, o in files.items()
        ]
        results = ray.data.from_items(tasks, override_num_blocks=len(tasks)).map(
            _Worker,
            fn_constructor_args=(options, session, output_format, digest),
            compute=ray.data.ActorPoolStrategy(
                size=plan.worker_count, max_tasks_in_flight_per_actor=1
            ),
            num_cpus=plan.core_count,
            num_gpus=plan.gpu_count,
        )
        errors = []
        for batch in results.iter_batches(batch_size=None, prefetch_batches=0):
            errors += list(filter(None, batch["error"]))
            yield from filter(None, batch["summary"])
    finally:
        ray.shutdown()
    if errors:
        raise SauqeError(f"{len(errors)} of {len(files)} files failed: {'; '.join(errors[:5])}")


def plan_workers(
    nodes: Sequence[Mapping[str, float]], max_gpus: int, file_count: int, worker_count: int | None
) -> WorkerPlan:
    """Return a plan that fits the resources of `nodes`. Ray would wait indefinitely for more.

    Raises:
        SauqeError: If `worker_count` exceeds the number of GPUs or, without GPUs, of cores.
    """
    uses_gpus = max_gpus > 0 and any(node.get("GPU") for node in nodes)
    resource = "GPU" if uses_gpus else "CPU"
    sizes = [int(node[resource]) for node in nodes if node.get(resource, 0) >= 1]
    if (worker_count or 1) > sum(sizes):
        raise SauqeError(
            f"the cluster has {sum(sizes)} {resource}s, too few for {worker_count or 1} workers"
        )
    if uses_gpus:
        return WorkerPlan(min(file_count, worker_count or sum(sizes)), 1, 1)
    default_count = sum(max(1, size // _CORES_PER_WORKER) for size in sizes)
    count = min(file_count, worker_count or default_count)
    cores = max(n for n in range(1, max(sizes) + 1) if sum(size // n for size in sizes) >= count)
    return WorkerPlan(count, cores, 0)


@dataclass
class _Worker:
    options: ReadOptions
    session: ScoringSession
    output_format: str | None
    model_digest: str

    def __call__(self, task: Mapping[str, str]) -> dict[str, str]:
        try:
            if self.session.engine.model.digest != self.model_digest:
                raise SauqeError(f"{self.session.model_name} is another model on one of the nodes")
            document = open_document(Path(task["input"]), self.options)
            job = Job(document, self.session, [Path(task["output"])])
            write_scores(job, self.output_format)
        except (SauqeError, OSError) as error:  # one invalid file must not stop the others
            return {"summary": "", "error": str(error)}
        lines = [*document.logged_messages, f"{task['output']}: {job.summary}"]
        return {"summary": "\n".join(lines), "error": ""}

"""Patches `fairseq-train`, for this task only, to resume, use bf16 and run on several CPU cores."""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from fairseq.distributed import utils as distributed
from fairseq.trainer import Trainer

from comet_sauqe.console import exit_on_user_error
from comet_sauqe.process import raise_malloc_thresholds
from comet_sauqe.storage.checkpoints import allow_fairseq_checkpoints, read_fairseq_checkpoint

from .task import TASK, QEBrainTask

_stock_call_main = distributed.call_main
_stock_load_checkpoint = Trainer.load_checkpoint


def install_patches() -> None:
    """Wrap fairseq's launcher and its checkpoint loading."""
    allow_fairseq_checkpoints()
    distributed.call_main = _call_main
    Trainer.load_checkpoint = _load_checkpoint


def _load_checkpoint(trainer: Trainer, filename: str, *args: Any, **kwargs: Any) -> Any:
    """fairseq saves a task's state but does not restore it for training."""
    if isinstance(trainer.task, QEBrainTask) and Path(filename).is_file():
        trainer.task.load_state_dict(read_fairseq_checkpoint(Path(filename))["task_state"])
    return _stock_load_checkpoint(trainer, filename, *args, **kwargs)


def _call_main(cfg: Any, main: Callable[..., None], **kwargs: Any) -> None:
    if getattr(cfg.task, "_name", None) != TASK:
        _stock_call_main(cfg, main, **kwargs)
        return
    raise_malloc_thresholds()
    if cfg.common.bf16:  # fairseq takes --bf16 to imply --tpu
        cfg.common.bf16 = cfg.common.memory_efficient_bf16 = cfg.common.tpu = False
        cfg.distributed_training.tpu = False
        cfg.task.precision = "bf16"
    # fairseq's read-ahead thread can still be inside torch at exit, which aborts the process.
    cfg.dataset.data_buffer_size = 0
    # Otherwise fairseq drops a last batch whose size is not a multiple of 8, in validation too.
    cfg.dataset.required_batch_size_multiple = 1
    # Otherwise a checkpoint reaches the other processes as a pickle that torch refuses to load.
    cfg.checkpoint.load_checkpoint_on_all_dp_ranks = True

    topology = cfg.distributed_training
    on_cpu = cfg.common.cpu or not torch.cuda.is_available()
    if on_cpu:
        topology.distributed_backend = "gloo"
        topology.ddp_backend = "legacy_ddp"
    with exit_on_user_error("fairseq-train"):
        if on_cpu and topology.distributed_world_size > 1 and not topology.distributed_init_method:
            _spawn_on_cpu(cfg, main, kwargs)
        else:
            _stock_call_main(cfg, main, **kwargs)


def _spawn_on_cpu(cfg: Any, main: Callable[..., None], kwargs: dict[str, Any]) -> None:
    """Start the workers directly, because fairseq starts one process for each GPU."""
    topology = cfg.distributed_training
    with tempfile.TemporaryDirectory() as directory:
        topology.distributed_init_method = Path(directory, "rendezvous").as_uri()
        torch.multiprocessing.spawn(
            _run_worker, (cfg, main, kwargs), topology.distributed_world_size
        )


def _run_worker(rank: int, cfg: Any, main: Callable[..., None], kwargs: dict[str, Any]) -> None:
    topology = cfg.distributed_training
    topology.distributed_rank = rank
    raise_malloc_thresholds()
    torch.set_num_threads(max(1, torch.get_num_threads() // topology.distributed_world_size))
    distributed.distributed_main(rank, main, cfg, kwargs)

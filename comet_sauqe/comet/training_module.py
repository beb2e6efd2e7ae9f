"""The Lightning module that trains a recipe."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from pytorch_lightning import LightningModule

from comet_sauqe.errors import SauqeError
from comet_sauqe.training.examples import EncodedExample, make_epoch_batches
from comet_sauqe.training.objective import build_optimizer
from comet_sauqe.training.recipes import Recipe
from comet_sauqe.training.run import TrainingRun
from comet_sauqe.training.validation import validate_model


class SizedIterable:
    """An iterable with a length, which is all that Lightning needs of a data loader."""

    def __init__(self, iterate: Callable[[], Iterator[Any]], length: int) -> None:
        self.iterate, self.length = iterate, length

    def __iter__(self) -> Iterator[Any]:
        return self.iterate()

    def __len__(self) -> int:
        return self.length


class TrainingModule(LightningModule):
    """Batches and dropout follow from `seed` and `batches_done`, so resuming changes nothing."""

    def __init__(self, recipe: Recipe, run: TrainingRun, seed: int, int8: bool) -> None:
        super().__init__()
        self.recipe, self.run, self.seed = recipe, run, seed
        self.model = recipe.model.train()
        self.training_forward = recipe.build_training_forward(int8, run.directory)
        self.batches_done = 0
        self.validated_step = -1
        self.strict_loading = False  # the state to resume from omits the frozen weights

    def train_dataloader(self) -> SizedIterable:
        step_size = self.recipe.settings.batch_size * self.trainer.world_size
        length = math.ceil(len(self.recipe.examples) / step_size)
        return SizedIterable(lambda: self._generate_batches(step_size, length), length)

    def _generate_batches(self, step_size: int, length: int) -> Iterator[Sequence[EncodedExample]]:
        """The processes divide each step's examples. A GPU pads nothing, so it needs no sorting."""
        examples, is_sorted = self.recipe.examples, self.device.type == "cpu"
        while True:
            epoch, first = divmod(self.batches_done, length)
            batches = make_epoch_batches(examples, step_size, f"{self.seed}/{epoch}", is_sorted)
            for batch in batches[first:]:
                yield batch[self.global_rank % len(batch) :: self.trainer.world_size]

    def val_dataloader(self) -> SizedIterable:
        return SizedIterable(lambda: iter([None]), 1)

    def transfer_batch_to_device(self, batch: Any, device: torch.device, index: int) -> Any:
        return batch  # lists of ids, from which the model makes its tensors

    def training_step(self, batch: Sequence[EncodedExample]) -> torch.Tensor:
        self.batches_done += 1
        batch_number = self.batches_done * self.trainer.world_size + self.global_rank
        torch.manual_seed(self.seed * 1_000_003 + batch_number)
        output = self.training_forward([example.pair for example in batch])
        loss = self.recipe.objective(output, batch)
        self.log("train_loss", loss, prog_bar=True, batch_size=len(batch))
        return loss

    def validation_step(self, _: None) -> None:
        self.log("val_pearson", self._validate_model(), prog_bar=True, batch_size=1, sync_dist=True)

    def on_train_end(self) -> None:
        self.validate_last_step()  # while the model is still on the training device

    def validate_last_step(self) -> None:
        """Validate the final weights, unless that has been done."""
        if self.trainer.is_global_zero and self.validated_step != self.global_step:
            self._validate_model()

    def _validate_model(self) -> float:
        result = validate_model(self.model, self.recipe.validation)
        self.validated_step = self.global_step
        if self.trainer.is_global_zero:
            self.run.save_if_best(self.model, result, self.global_step)
        return result.pearson

    def configure_optimizers(self) -> Any:
        steps = self.trainer.estimated_stepping_batches
        if math.isinf(steps) or steps < 1:
            raise SauqeError("the schedule needs trainer.max_epochs or trainer.max_steps above 0")
        optimizer, schedule = build_optimizer(self.model, self.recipe.settings, int(steps))
        # Lightning refuses to clip gradients for an optimizer that undoes loss scaling itself, as
        # a fused one can. Without this attribute, it undoes any scaling first and then clips.
        vars(optimizer).pop("_step_supports_amp_scaling", None)
        return [optimizer], [{"scheduler": schedule, "interval": "step"}]

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["batches_done"] = self.batches_done
        for name, weight in self.named_parameters(remove_duplicate=False):
            if not weight.requires_grad:
                checkpoint["state_dict"].pop(name, None)

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self.batches_done = checkpoint["batches_done"]

"""Run a training script, and record when each optimizer step ends: OUTPUT SCRIPT ARGUMENTS..."""

import runpy
import sys
import time
from pathlib import Path

from torch.optim.optimizer import register_optimizer_step_post_hook


def main() -> None:
    output, sys.argv = Path(sys.argv[1]), sys.argv[2:]
    with output.open("w", buffering=1) as file:
        register_optimizer_step_post_hook(lambda *_: print(time.perf_counter(), file=file))
        runpy.run_path(sys.argv[0], run_name="__main__")


if __name__ == "__main__":
    main()

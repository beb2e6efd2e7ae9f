"""Scatter plots of predictions against labels."""

from collections.abc import Mapping
from pathlib import Path

from matplotlib.figure import Figure

from comet_sauqe.errors import SauqeError
from comet_sauqe.evaluation.metrics import Floats, compute_pearson
from comet_sauqe.io.atomic import replace_atomically


def plot_predictions(
    systems: Mapping[str, Floats], gold: Floats, quantity: str, has_diagonal: bool = True
) -> Figure:
    """Return a scatter plot for each system.

    Args:
        systems: The predictions, by system name.
        gold: The labels.
        quantity: The name of both, for the axes.
        has_diagonal: Whether both are on one scale, so that the line y = x is drawn.
    """
    figure = Figure(figsize=(4.6 * len(systems), 4.6), layout="constrained")
    panels = figure.subplots(1, len(systems), sharex=True, sharey=has_diagonal, squeeze=False)[0]
    for axes, (name, predicted) in zip(panels, systems.items(), strict=True):
        if has_diagonal:
            limits = min(gold.min(), predicted.min()), max(gold.max(), predicted.max())
            axes.plot(limits, limits, color="grey", linestyle="--", linewidth=1)
            axes.set_aspect("equal")
        axes.scatter(gold, predicted, s=10, alpha=0.4, linewidths=0, rasterized=True)
        axes.set_title(f"{name}\nPearson {compute_pearson(predicted, gold):.3f}", parse_math=False)
        axes.set(xlabel=f"True {quantity}", ylabel=f"Predicted {quantity}")
    return figure


def save_figure(figure: Figure, path: Path) -> None:
    """Write `figure` atomically, or raise `SauqeError` if `path` has no known image suffix."""
    if path.suffix[1:].lower() not in figure.canvas.get_supported_filetypes():
        raise SauqeError(f"{path}: a plot's name must end in a format such as .png, .svg or .pdf")
    with replace_atomically(path) as temporary_path:
        figure.savefig(temporary_path, dpi=150)

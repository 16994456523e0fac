"""The plot that every evaluation draws: the share of answers within each error."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from upright360.engine.errors import UprightError
from upright360.engine.files import output


def prepare_plot(path: Path) -> None:
    """Refuse, before a long evaluation, a plot that could not be written after it."""
    if path.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise UprightError(f"{path}: the name of a plot ends in .png, .svg or .pdf.")
    if output.exists(path):
        raise UprightError(f"{path}: this file already exists; choose another name for the plot.")
    output.prepare_folder(path.parent)


def plot_error_curves(
    path: Path, errors_deg: Mapping[str, Sequence[float]], largest_deg: float
) -> None:
    figure = Figure(figsize=(6.4, 3.8), layout="constrained")
    axes = figure.add_subplot(xlabel="Error (degrees)", ylabel="Answers within it (%)")
    limits = np.linspace(0, largest_deg, 400)
    for label, errors in errors_deg.items():
        shares = 100 * np.mean(np.array(errors)[:, None] <= limits, axis=0)
        axes.plot(limits, shares, label=label)
    axes.set(xlim=(0, largest_deg), ylim=(0, 100))
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    with output.atomic_output(path, overwrite=False) as file:
        figure.savefig(file, format=path.suffix[1:].lower())

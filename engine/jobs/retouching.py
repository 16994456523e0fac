"""Saves a flat view for another editor, and takes the edited file back."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from upright360.engine.errors import UprightError
from upright360.engine.files import output
from upright360.engine.files.codecs import Feedback, codec_for
from upright360.engine.files.convert import output_storage
from upright360.engine.files.formats import Format
from upright360.engine.files.inputs import Inputs, name_key
from upright360.engine.files.metadata.blocks import Metadata
from upright360.engine.files.picture import Header, Kind
from upright360.engine.files.read import AnyPath, pixel_key, read_header, read_picture
from upright360.engine.files.storage import Layer
from upright360.engine.finish.decal import LONGEST_SIDE
from upright360.engine.finish.finisher import (
    Finisher,
    patch_centre,
    pixels_per_radian,
    require_nadir,
)
from upright360.engine.finish.logo import Logo
from upright360.engine.finish.retouch import Loan
from upright360.engine.finish.view import View, frame_towards
from upright360.engine.jobs.adjustment import Adjustment
from upright360.engine.jobs.loader import LazyLeveller, LevellerSource
from upright360.engine.jobs.reading import Reading
from upright360.engine.jobs.store import Store, default_path
from upright360.engine.jobs.task import Task
from upright360.engine.sphere.tilt import Correction

_NADIR = View(fov_deg=90, aspect=1)
_LOANS_KEPT = 6


def save_view(
    source: AnyPath,
    destination: AnyPath,
    view: View | None = None,
    *,
    overwrite: bool = False,
    leveller: LevellerSource = None,
) -> None:
    """Write the nadir, or a view of the level picture, as a flat lossless file for `take_back`."""
    key = pixel_key(source)
    with closing(Store(default_path())) as store:
        task = store.load(key).applied_to(Task(Path(source), Path(destination)))
        if view is None and task.finishing.nadir != "floor":  # then the tilt changes nothing
            task = replace(task, correction=task.correction or Correction())
        loan = lend(task, view, overwrite, leveller=leveller)
        store.save({key: {"loans": with_loan(store.load(key), loan).loans}})


def take_back(source: AnyPath, edited: AnyPath) -> None:
    """Store what was changed in a file from `save_view`. Exports use it with `adjusted`."""
    key = pixel_key(source)
    with closing(Store(default_path())) as store:
        store.save({key: {"finishing": with_edit(store.load(key), Path(edited)).finishing}})


def forget_retouches(source: AnyPath) -> int:
    """Returns how many there were."""
    key = pixel_key(source)
    with closing(Store(default_path())) as store:
        finishing = store.load(key).finishing
        store.save({key: {"finishing": replace(finishing, retouches=None)}})
    return len(finishing.retouches or ())


def lossless_formats(header: Header) -> list[Format]:
    """Those that hold this picture's values as they are, the most widely read first."""
    if header.storage.dtype.kind != "f":
        return [Format.PNG, Format.TIFF]
    return [Format.TIFF, Format.EXR] if header.storage.dtype.itemsize < 8 else [Format.TIFF]


def lend(
    task: Task,
    view: View | None,
    overwrite: bool,
    protected: Iterable[Path] = (),
    leveller: LevellerSource = None,
) -> Loan:
    """The view shows the task's patch and earlier retouches. A logo goes over them all later."""
    destination, reading = task.destination, Reading(task.source, task.stamp)
    Inputs([task.source, *protected]).refuse(destination)
    formats, format = lossless_formats(reading.header), Format.of_name(destination)
    if format is None or format not in formats:
        suffixes = " or ".join(one.suffixes[0] for one in formats)
        raise UprightError(f"{destination}: to lose nothing, the name must end in {suffixes}.")
    if output.exists(destination) and not overwrite:
        raise output.AlreadyExists(destination)
    reading.load()
    picture, estimate = reading.panorama(task, LazyLeveller(leveller), [], None)
    correction, finishing = task.correction_by(estimate), task.finishing
    if view:
        frame = correction.matrix @ view.in_export(correction).matrix
    else:
        require_nadir(picture, replace(finishing, nadir="blur"))
        view = replace(_NADIR, fov_deg=min(max(_NADIR.fov_deg, finishing.size_deg + 20), 150))
        frame = frame_towards(patch_centre(picture, finishing), correction.matrix[:, 1])
    if isinstance(finishing.nadir, Logo):
        finishing = replace(finishing, nadir=None)
    look = Finisher(picture, correction, finishing).look()
    pixels = look(frame, view.grid(pixels_per_radian(picture.grid), LONGEST_SIDE))
    own = picture.metadata
    colours = Metadata(icc=own.icc, cicp=own.cicp, chromaticities=own.chromaticities)
    storage = output_storage(picture.header.storage, format, None)
    output.prepare_folder(destination.parent)
    with output.atomic_output(destination, overwrite=overwrite, like=reading.status) as file:
        codec_for(format).encode(file, [Layer(pixels)], storage, colours, Feedback())
    return Loan.of(destination.stem, pixels, look, frame, view.fov_deg)


def with_loan(adjustment: Adjustment, loan: Loan) -> Adjustment:
    others = [one for one in adjustment.loans if one.name != loan.name]
    return replace(adjustment, loans=(*others, loan)[-_LOANS_KEPT:])


def with_edit(adjustment: Adjustment, edited: Path) -> Adjustment:
    """The file belongs to the view whose name it starts with, or else to the latest."""
    header = read_header(edited)
    if not adjustment.loans:
        raise UprightError(f"{edited}: no view of this picture has been saved for retouching.")
    stem = name_key(Path(edited.stem))
    named = [one for one in adjustment.loans if stem.startswith(name_key(Path(one.name)))]
    loan = max(named, key=lambda one: len(one.name), default=adjustment.loans[-1])
    if (header.width, header.height) != loan.size:
        raise UprightError(
            f"{edited}: it is {header.width}×{header.height}, but the view was saved at "
            f"{loan.size[0]}×{loan.size[1]}; edit it without cropping or resizing."
        )
    try:
        retouch = loan.returned(read_picture(edited, kind=Kind.FLAT).pixels)
    except ValueError as error:
        raise UprightError(f"{edited}: {error}.") from None
    # A second round on the same file holds the first one's changes too.
    earlier = [one for one in adjustment.finishing.retouches or () if one.loan != retouch.loan]
    return replace(
        adjustment, finishing=replace(adjustment.finishing, retouches=(*earlier, retouch))
    )

"""Named sets of export choices, which the window and the command share."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from upright360.engine.errors import UprightError
from upright360.engine.files.formats import Format
from upright360.engine.files.options import ExportOptions
from upright360.engine.finish.as_json import finishing_from_json, finishing_to_json
from upright360.engine.finish.finishing import UNFINISHED, Finishing
from upright360.engine.finish.logo import Logo
from upright360.engine.jobs.store import Store, default_path
from upright360.engine.jobs.task import Task

_CHOICES = ("format", "quality", "width", "interpolation", "metadata_only")
_DEVICE = r"(?i)con|prn|aux|nul|(com|lpt)\d"  # no folder on Windows can have such a name


@dataclass(frozen=True)
class Preset:
    name: str
    """Also its folder, when an export writes several presets."""
    options: ExportOptions = field(default_factory=ExportOptions)
    finishing: Finishing = UNFINISHED

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[^\W_]([\w -]{0,58}\w)?", self.name) or re.fullmatch(
            _DEVICE, self.name
        ):
            raise UprightError(
                f"{self.name!r} cannot name a preset, which also names a folder: "
                "use up to 60 letters, digits, spaces and hyphens."
            )

    def under(self, given: ExportOptions) -> ExportOptions:
        """Its options, except where others are given."""
        choices = {name: value for name, value in vars(given).items() if value}
        if given.metadata_only or (self.options.metadata_only and set(choices) & set(_CHOICES)):
            return given
        return replace(self.options, **choices)

    @property
    def summary(self) -> str:
        """In a few words, for a list of presets."""
        options, finishing = self.options, self.finishing
        nadir = finishing.nadir
        parts = (
            "tags only" if options.metadata_only else options.format and options.format.label,
            options.quality and f"quality {options.quality}",
            options.width and f"at most {options.width} px wide",
            options.interpolation,
            finishing.has_patch and f"nadir: {nadir.name if isinstance(nadir, Logo) else nadir}",
            finishing.mend_seam and "seam mended",
            finishing.square and "square to a wall",
            finishing.heading_deg is not None and f"heading {finishing.heading_deg:g}°",
            finishing.view and "an opening view",
            finishing.cube and "cube faces",
            finishing.perspective and "one flat view",
            {True: "no location", False: "with location", None: ""}[finishing.no_location],
        )
        return ", ".join(part for part in parts if part) or "as the original"

    def save(self, store: Path | None = None) -> None:
        """In place of any of the same name, a built-in one included."""
        options = {name: getattr(self.options, name) for name in _CHOICES}
        value = {"name": self.name, **options, "finishing": finishing_to_json(self.finishing)}
        with closing(Store(store or default_path())) as opened:
            opened.save_preset(_key(self.name), value)


BUILT_IN = (
    Preset("master", ExportOptions(Format.TIFF)),
    Preset("web", ExportOptions(Format.JPEG, 85, 6144), Finishing(no_location=True)),
    Preset("street-view", ExportOptions(Format.JPEG, 92, 12000), Finishing(no_location=False)),
)


def presets(store: Path | None = None) -> list[Preset]:
    """The built-in ones, then the user's."""
    return list(({_key(one.name): one for one in BUILT_IN} | _saved(store)).values())


def preset_named(name: str, store: Path | None = None) -> Preset:
    """Case, spaces and hyphens do not count."""
    known = presets(store)
    for preset in known:
        if _key(preset.name) == _key(name):
            return preset
    names = ", ".join(preset.name for preset in known)
    raise UprightError(f"There is no preset {name!r}; there are {names}.")


def remove_preset(name: str, store: Path | None = None) -> None:
    """One that stood in for a built-in preset gives way to that again."""
    if _key(preset_named(name, store).name) not in _saved(store):
        raise UprightError(f"The preset {name!r} is built in, so it cannot be removed.")
    with closing(Store(store or default_path())) as opened:
        opened.save_preset(_key(name), None)


def preset_tasks(
    chosen: Sequence[Preset],
    plan: Callable[[Path, ExportOptions], list[Task]],
    folder: Path,
    given: ExportOptions,
) -> list[Task]:
    """`plan(folder, options)` for each preset. Several go to a folder each, inside `folder`."""
    chosen = list({_key(preset.name): preset for preset in chosen}.values())
    tasks = []
    for preset in chosen:
        options = preset.under(given)
        for task in plan(folder / preset.name if len(chosen) > 1 else folder, options):
            finishing = task.finishing.over(preset.finishing)
            if (task.yaw_deg is not None or task.north) and not task.finishing.square:
                finishing = replace(finishing, square=None)
            tasks.append(replace(task, options=task.options or options, finishing=finishing))
    return tasks


def _saved(store: Path | None) -> dict[str, Preset]:
    if not (path := store or default_path()).exists():
        return {}
    with closing(Store(path)) as opened:
        return opened.load_presets(_from_json)


def _from_json(value: Any) -> Preset:
    try:
        options = ExportOptions(**{name: value[name] for name in _CHOICES})
        return Preset(value["name"], options, finishing_from_json(value["finishing"]))
    except UprightError as error:
        raise ValueError(str(error).removesuffix(".")) from error


def _key(name: str) -> str:
    return re.sub(r"[ _-]", "", name).casefold()

"""Shoots whole batches of made-up photographs on the training device.

Light, rock, snow, forest, cloud and foreground vary far beyond what is natural, so that the only
thing the network can rely on is the shape of the land.
"""

from __future__ import annotations

import math

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from upright360.engine.terrain.network.config import OrientationConfig
from upright360.engine.terrain.network.geometry import sight_lines, square
from upright360.engine.terrain.network.inputs import look_up
from upright360.engine.terrain.training.scenery import Scenery

_NOISE_PX = 512
_NOISE_FIELDS = 12
_ROUGHNESSES = {"grain": 0.55, "rock": 1.05, "cloud": 1.55, "swell": 2.2}
"""The exponent with which each kind of noise weakens towards fine detail."""
_SKY_PAIRS = (
    ((0.08, 0.25, 0.65), (0.45, 0.65, 0.92)),
    ((0.3, 0.5, 0.9), (0.75, 0.85, 0.97)),
    ((0.55, 0.58, 0.68), (0.8, 0.82, 0.87)),
    ((0.45, 0.58, 0.82), (0.95, 0.85, 0.75)),
)


class Studio:
    """The stock of noise, colours and real patches that every batch draws on."""

    def __init__(self, scenery: Scenery | None, device: torch.device) -> None:
        generator = torch.Generator().manual_seed(0)
        shape = _NOISE_FIELDS, 1, _NOISE_PX, _NOISE_PX
        cycles = torch.fft.fftfreq(_NOISE_PX)[:, None].hypot(torch.fft.rfftfreq(_NOISE_PX))
        self.noises = {}
        for name, exponent in _ROUGHNESSES.items():
            spectrum = torch.fft.rfft2(torch.randn(shape, generator=generator))
            field = torch.fft.irfft2(spectrum * (cycles + 3 / _NOISE_PX) ** -exponent)
            field -= field.mean((2, 3), keepdim=True)
            self.noises[name] = (field / field.std()).to(device).view(1, 1, -1, _NOISE_PX)
        self.patches = {
            name: torch.from_numpy(np.ascontiguousarray(stack)).to(device).permute(0, 3, 1, 2)
            for name, stack in (vars(scenery) if scenery else {}).items()
        }
        self.skies = torch.tensor(_SKY_PAIRS, device=device)[..., None, None]
        tints = (1.0, 0.1, -1.0), (0.1, 0.16, 0.08), (0.45, 0.34, 0.22)
        self.warmth, self.forest, self.pasture = torch.tensor(tints, device=device)[..., None, None]


class Shoot:
    """One batch. Pictures are (photos, channels, y, x), with colours from 0 to 1."""

    def __init__(self, studio: Studio, config: OrientationConfig, poses: Tensor, seed: int) -> None:
        self.studio, self.config, self.poses = studio, config, poses
        self.generator = torch.Generator(poses.device).manual_seed(seed)
        self.x, self.y = square(config.photo_px, poses.device)

    def plain(self, maps: Tensor) -> tuple[Tensor, Tensor]:
        """Always the same light, and nothing in the way."""
        seen = look_up(maps, self.config, *sight_lines(self.poses, self.config.photo_px))
        land, _, _, east, north = seen.split(1, 1)
        light = (1 + 0.5 * (east + north)) * (1 + east * east + north * north).rsqrt()
        return torch.lerp(self.studio.skies[1, 0], self.studio.pasture * light, land), land

    def weathered(self, maps: Tensor) -> tuple[Tensor, Tensor]:
        """The photos, and where each shows the terrain."""
        bearing, elevation = (part[:, None] for part in sight_lines(self.poses, len(self.x)))
        # Real crags are sharper than any elevation model, and a little elsewhere.
        error_deg = self.poses[:, 3, None, None, None] / 250 + 0.04
        bearing, elevation = (
            part + error_deg * self._noise("cloud", 2.0) * self._between(0.1, 1.0)
            for part in (bearing, elevation)
        )
        seen = look_up(maps, self.config, bearing[:, 0], elevation[:, 0])
        log_km, height_km, east, north = (seen[:, 1:] / seen[:, :1].clamp(min=0.01)).split(1, 1)
        land = ((seen[:, :1] - 0.5) * 2 + 0.5).clamp(0, 1)
        sky = self._sky()
        air = torch.lerp(
            sky.mean((2, 3), keepdim=True), self._colour(0.5, 0.9), self._between(0, 0.4)
        )
        haze = 1 - (-(log_km - self._between(1.9, 4.6)).exp()).exp()
        ground = self._ground(land, self._standard(height_km, land), east, north)
        image = torch.lerp(sky, torch.lerp(ground, air.expand_as(ground), 0.9 * haze), land)

        band = ((self._standard(height_km, land) - self._between(-1, 1)) * land).abs()
        cloud = self._edge(self._noise("cloud", 0.35, 1.8) - band - self._between(-0.3, 1), 1, 5)
        cloud = cloud * self._sometimes(0.3) * (1 - land * (log_km < self._between(0, 1.5)))
        image, shown = torch.lerp(image, self._cumulus(), cloud), land * (1 - cloud)
        bottom_deg = self.config.top_deg - self.config.tile_rows * self.config.tile_deg
        for cover, colours in self._foregrounds(elevation < bottom_deg):
            image, shown = torch.lerp(image, colours, cover), shown * (1 - cover)
        return self.developed(image), shown

    def developed(self, image: Tensor) -> Tensor:
        """As different cameras would render it."""
        soft = functional.avg_pool2d(image, 3, 1, 1, count_include_pad=False)
        image = torch.lerp(image, soft, self._between(-0.4, 0.7))
        image = torch.lerp(image.mean(1, keepdim=True), image, self._between(0.5, 1.4))
        image = image.clamp(min=1e-3) ** self._between(0.75, 1.4) * self._colour(0.8, 1.2, 0.05)
        return image.clamp(0, 1)

    def _sky(self) -> Tensor:
        top, low = self._pick(self.studio.skies).unbind(1)
        sky = torch.lerp(top, low, (self.y * 0.7 + self._between(0.4, 1)).clamp(0, 1))
        sky = sky * self._colour(0.8, 1.1, 0.05) * (1 + 0.05 * self.x * self._between(-1, 1))
        if self.studio.patches:
            sky = torch.lerp(sky, self._patch("skies", 0.4, 1), self._sometimes(0.4))
        cover = self._edge(self._noise("cloud", 0.3, 2.2) - self._between(-1, 1.2), 0.5, 6)
        return torch.lerp(sky, self._cumulus(), cover * self._sometimes(0.55))

    def _cumulus(self) -> Tensor:
        shade = (self._noise("cloud", 0.9, 1.6) * 0.7 + self._between(-1, 0.5)).sigmoid()
        dark = self._between(0.1, 0.75) * (1 + 0.18 * self.studio.warmth)
        return self._colour(0.8, 1.08, 0.02) * (1 - shade * dark)

    def _ground(self, land: Tensor, height: Tensor, east: Tensor, north: Tensor) -> Tensor:
        """`height` is in standard deviations of what each photo shows."""
        crags, rock, grain = (
            self._between(0.15, 0.65) ** 2,
            self._noise("rock"),
            self._noise("grain"),
        )
        gullies = self._noise("rock", 1.0, 0.35)
        east, north = east + crags * rock, north + crags * gullies
        steep = east.hypot(north)
        turn, rise = self._between(0, math.tau), self._between(0.1, 1.2)
        facing = rise.sin() - rise.cos() * (turn.sin() * east + turn.cos() * north)
        facing = (facing * (1 + steep * steep).rsqrt() * self._between(1, 3)).clamp(0, 1)
        shadow = self._noise("swell") + 0.15 * rock + height * self._between(0, 2)
        facing = facing * (
            1 - self._sometimes(0.4) * self._edge(self._between(-1, 1) - shadow, 2, 9)
        )
        ambient, warm = self._between(0.15, 0.7), self._between(0, 0.7) ** 2 * self.studio.warmth
        light = ambient * (1 - 0.2 * self.studio.warmth) + (1.1 - ambient) * facing * (1 + warm)

        colour = self._colour(0.15, 0.6, 0.08) * (
            1 + 0.15 * self.studio.warmth * self._between(-1, 1)
        )
        low = torch.lerp(self.studio.forest, self.studio.pasture, self._between(0, 1))
        patchy = self._noise("cloud", 1.5) * 0.5 + 0.2 * rock
        green = self._edge(self._between(-2, 2) - height + patchy - steep + 0.7, 1, 5)
        colour = torch.lerp(colour, low * self._colour(0.6, 1.4, 0.12), green)
        colour = (
            colour
            * (self._texture() * self._between(0, 0.8) ** 2 + grain * self._between(0, 0.15)).exp()
        )
        streaks = (gullies + 0.6 * grain) * self._between(0.3, 1) ** 2 - patchy
        snow = height - self._between(-1.5, 1.5) + streaks - (steep - 0.8) * self._between(0, 2)
        snow = self._edge(snow, 0.6, 4) * self._sometimes(0.7)
        return torch.lerp(colour, self._colour(0.6, 0.9, 0.02), snow) * light

    def _foregrounds(self, below: Tensor) -> list[tuple[Tensor, Tensor]]:
        """A slope too near for the model, a bank, things standing on it, and real trees."""
        ragged = self._noise("rock") * self._between(0, 0.25) ** 2 + 0.04 * self._noise("swell")
        slope = self.y - self._between(0, 1) + self.x * self._between(-0.9, 0.9) + ragged
        bank = self.y - self._between(0.2, 0.9) + self.x * self._between(-0.15, 0.15) + ragged
        away = (self.x - self._between(-1, 1)).abs() / self._between(0.06, 0.35)
        thing = self.y - self._between(-0.9, 0.4) - away ** self._between(1, 6) + 2 * ragged
        layers = [
            ((slope > 0) * self._sometimes(0.3), self._clutter()),
            (((bank > 0) * self._sometimes(0.45)).maximum(below), self._clutter()),
            ((thing > 0) * self._sometimes(0.3), self._clutter() * self._colour(0.6, 1.5, 0.4)),
        ]
        if self.studio.patches:
            real = self._patch("outlines", 0.3, 0.9, self._between(-0.45, 0.1))
            fair = real[:, 3:].mean((2, 3), keepdim=True) < 0.62
            layers.append((real[:, 3:] * self._sometimes(0.35) * fair, real[:, :3]))
        return layers

    def _clutter(self) -> Tensor:
        rough = (self._noise("grain") * self._between(0, 0.35)).exp() * self._between(0.2, 1.2)
        if self.studio.patches:
            return self._patch("grounds", 0.6, 2) * rough
        return self._colour(0.2, 0.5, 0.25) * rough

    def _texture(self) -> Tensor:
        if not self.studio.patches:
            return 0.3 * self._noise("rock")
        patch = (self._patch("grounds", 1, 2.5) + 0.05).log()
        return patch - patch.mean((2, 3), keepdim=True)

    def _patch(self, name: str, least: float, most: float, lift: Tensor | None = None) -> Tensor:
        """A part of a real patch, spanning between `least` and `most` of its width."""
        stack, span = self.studio.patches[name], self._between(least, most)
        x = self.x * span * self._between(-1, 1).sign() + (1 - span) * self._between(-1, 1)
        y = self.y * span * stack.shape[3] / stack.shape[2]
        y = y + (self._between(-0.5, 0.5) if lift is None else lift * span)
        return self._sampled(self._pick(stack) / 255, x, y)

    def _noise(self, kind: str, scale: float = 1.0, flatness: float = 1.0) -> Tensor:
        """Of about unit size. A larger `scale` is finer, and `flatness` draws it out sideways."""
        span = self._between(0.2, 0.45) * scale
        x = self.x * span + self._between(-1, 1)
        y = (self.y * span * flatness + self.x * span * self._between(-0.4, 0.4)) / _NOISE_FIELDS
        y = y + self._middle_of_a_field()
        places = (x.expand_as(y), y)
        field = self._sampled(
            self.studio.noises[kind], *(p.reshape(1, 1, -1, len(self.x)) for p in places)
        )
        return field.view_as(y)

    def _middle_of_a_field(self) -> Tensor:
        field = self._between(0, _NOISE_FIELDS).floor()
        return (field + self._between(0.45, 0.55)) * (2 / _NOISE_FIELDS) - 1

    def _sampled(self, pictures: Tensor, x: Tensor, y: Tensor) -> Tensor:
        places = torch.stack(torch.broadcast_tensors(x[:, 0], y[:, 0]), -1)
        return functional.grid_sample(pictures, places, "bilinear", "reflection", False)

    def _standard(self, values: Tensor, where: Tensor) -> Tensor:
        share = where / (where.sum((2, 3), keepdim=True) + 1)
        values = values - (values * share).sum((2, 3), keepdim=True)
        return values * ((values * values * share).sum((2, 3), keepdim=True) + 1e-3).rsqrt()

    def _edge(self, values: Tensor, softest: float, hardest: float) -> Tensor:
        return (values * self._between(softest, hardest)).clamp(0, 1)

    def _pick(self, stack: Tensor) -> Tensor:
        return stack[(self._between(0, len(stack)).flatten().long()).clamp(max=len(stack) - 1)]

    def _colour(self, low: float, high: float, tint: float = 0.1) -> Tensor:
        return self._between(low, high) * self._between(1 - tint, 1 + tint, 3)

    def _sometimes(self, share: float) -> Tensor:
        return (self._between(0, 1) < share).float()

    def _between(self, low: float, high: float, channels: int = 1) -> Tensor:
        values = self.poses.new_empty(len(self.poses), channels, 1, 1)
        return values.uniform_(low, high, generator=self.generator)

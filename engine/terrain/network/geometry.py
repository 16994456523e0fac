"""Where a photo's cells lie on a panorama, for many poses at once.

A *pose* is heading, pitch, roll and the field of view across the photo's long side, in degrees.
"""

from __future__ import annotations

import math

import torch
from torch import Tensor

from upright360.engine.sphere.tilt import Tilt
from upright360.engine.terrain.orientation import Orientation


def wrapped(degrees: Tensor) -> Tensor:
    return (degrees + 180) % 360 - 180


def nearness(degrees: Tensor, centres_deg: Tensor, step_deg: Tensor | float) -> Tensor:
    """The weights (..., centres) of linear interpolation between evenly spaced angles."""
    return (1 - wrapped(degrees[..., None] - centres_deg).abs() / step_deg).relu()


def pose_of(orientation: Orientation, width: int, height: int) -> list[float]:
    half = math.tan(math.radians(orientation.hfov_deg or 0) / 2) * max(width, height) / width
    tilt = orientation.tilt
    return [
        orientation.heading_deg,
        tilt.pitch_deg,
        tilt.roll_deg,
        math.degrees(2 * math.atan(half)),
    ]


def orientation_of(pose: Tensor, width: int, height: int) -> Orientation:
    heading, pitch, roll, fov = pose.tolist()
    half = math.tan(math.radians(fov) / 2) * width / max(width, height)
    hfov_deg = math.degrees(2 * math.atan(half))
    return Orientation(heading % 360, Tilt.from_angles(pitch, roll), hfov_deg)


def square(side: int, device: torch.device) -> tuple[Tensor, Tensor]:
    """The centres of a square's cells, from -1 to 1: rightwards (x), and downwards (y, 1)."""
    steps = (torch.arange(side, device=device) + 0.5) * (2 / side) - 1
    return steps, steps[:, None]


def sight_lines(poses: Tensor, side: int) -> tuple[Tensor, Tensor]:
    """The bearing and the elevation (poses, y, x) of each cell of the square that holds a photo."""
    _, pitch, roll, fov = poses.deg2rad().T[..., None, None]
    x, y = (axis * (fov / 2).tan() for axis in square(side, poses.device))
    right, up = x * roll.cos() - y * roll.sin(), -x * roll.sin() - y * roll.cos()
    ahead, up = pitch.cos() - up * pitch.sin(), pitch.sin() + up * pitch.cos()
    bearing = poses[:, :1, None] + torch.atan2(right, ahead).rad2deg()
    return bearing, torch.atan2(up, torch.hypot(right, ahead)).rad2deg()


def in_square(poses: Tensor, bearing_deg: Tensor, elevation_deg: Tensor) -> Tensor:
    """The inverse of `sight_lines`: places (poses, y, x, 2) from -1 to 1."""
    heading, pitch, roll, fov = poses.deg2rad().T[..., None, None]
    turn, elevation = bearing_deg.deg2rad() - heading, elevation_deg.deg2rad()
    right, ahead, up = turn.sin(), turn.cos(), elevation.tan()
    ahead, up = ahead * pitch.cos() + up * pitch.sin(), up * pitch.cos() - ahead * pitch.sin()
    places = right * roll.cos() - up * roll.sin(), -right * roll.sin() - up * roll.cos()
    return torch.stack(places, -1) / (ahead.clamp(min=1e-3) * (fov / 2).tan())[..., None]

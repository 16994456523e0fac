"""Training of the horizon's scores, through the sum that the cue takes of them."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from upright360.engine.nets.feed import Feed
from upright360.engine.nets.learning import Run, training_precision
from upright360.engine.sphere.projection import WHOLE
from upright360.engine.sphere.tilt import LEVEL, Tilt, heading_matrix
from upright360.engine.upright.cloud import cloud, offsets_deg, ups_at
from upright360.engine.upright.cues import horizon
from upright360.engine.upright.cues.cue import student
from upright360.engine.upright.network.horizon_net import FEATURES, HorizonNet
from upright360.engine.upright.training.augment import disguised, open_image
from upright360.engine.upright.training.panoramas import Panorama, draw

_STRIPS_A_PICTURE = 3
_FINEST_LABEL_DEG = 0.05


def _sample(rng: np.random.Generator, one: Panorama, image: np.ndarray) -> tuple[np.ndarray, ...]:
    """A strip; rival horizons; and for each, the log of its prior and of its label's chance.

    Last come the chances, in each sector by itself, that each row is level.
    """
    spread_deg = rng.choice([0.7, 1.4, 2.2])
    truth = Tilt.from_vector(ups_at(rng.normal(0, spread_deg, 2).clip(-4.5, 4.5), LEVEL))
    mirror = np.diag([rng.choice([-1, 1]), 1, 1])
    matrix = one.tilt.matrix.T @ mirror @ heading_matrix(rng.uniform(0, 360)) @ truth.matrix
    strip = disguised(rng, horizon.strip_of(image, WHOLE, matrix), negatives=False)
    ups, areas = cloud([truth], 240, 0.8 * horizon.REACH_DEG)
    prior = np.log(areas) - np.square(offsets_deg(ups, LEVEL)).sum(1) / (2 * spread_deg**2)
    label_deg = max(one.label_spread_deg, _FINEST_LABEL_DEG)
    label = student(offsets_deg(ups, truth), label_deg**2 * np.eye(2), 8)
    rows = np.arange(len(strip))[:, None] - horizon.level_rows(truth.vector[None])
    alone = np.exp(-np.square(rows / (0.7 + label_deg * horizon.ROWS_A_DEGREE)) / 2)
    parts = horizon.level_rows(ups), prior, label, alone / alone.sum(0)
    return strip, *(part.astype(np.float32) for part in parts)


def train_horizon(
    run: Run,
    net: HorizonNet,
    panoramas: list[Panorama],
    steps: int,
    batch: int,
    device: torch.device,
) -> None:
    def batch_of(number: int) -> list[Tensor]:
        rng = run.generator("horizon-strips", number)
        pictures = [
            (one, open_image(one.path))
            for one in draw(rng, panoramas, -(-batch // _STRIPS_A_PICTURE))
        ]
        samples = [_sample(rng, *picture) for picture in pictures * _STRIPS_A_PICTURE]
        return [torch.from_numpy(np.stack(part)) for part in zip(*samples, strict=True)]

    batches = Feed(batch_of, steps)
    dips = torch.tensor(horizon.DIP_ROWS, device=device)[:, None]
    dip_shares = torch.tensor(horizon.DIP_SHARES, device=device).log()

    def step(number: int, _: np.random.Generator) -> tuple[Tensor, float]:
        strips, level, prior, label, alone = (part.to(device) for part in batches(number))
        with training_precision(device):
            features = net.features(strips.permute(0, 3, 1, 2) / 255)
            scores, guesses = net.scores(features), tutor(features)[:, 0].float()
        rows = (level[:, :, None] + dips).clip(0, scores.shape[1] - 1.001).flatten(1, 2)
        above = rows.long()
        along = torch.lerp(scores.gather(1, above), scores.gather(1, above + 1), rows - above)
        likelihood = (along.sum(2).unflatten(1, (-1, len(dips))) + dip_shares).logsumexp(2)
        surprise = -((likelihood + prior).log_softmax(1) + label).logsumexp(1)
        gain = (prior.log_softmax(1) + label).logsumexp(1) + surprise
        return surprise.mean() + functional.cross_entropy(guesses, alone), gain.mean().item()

    # One number a strip teaches slowly, so each sector also guesses its own row, for practice.
    tutor = nn.Conv2d(FEATURES, 1, (3, 1), padding=(1, 0))
    both = nn.ModuleList([net, tutor])
    both.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimiser = torch.optim.AdamW(both.parameters(), 4e-3, weight_decay=0.1)
    run.optimise("horizon-scores", both, optimiser, steps, step)
    net.cpu()

"""The nearest training images, by the cosine of their features."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from statistics import mode

import torch
from torch.nn import functional as F

from radbench.core.errors import warn
from radbench.core.settings import check_keys, fill, setting, values_of
from radbench.inference.base import Setup
from radbench.inference.consensus import ConsensusSettings
from radbench.inference.minimum_risk import Agreement
from radbench.metrics.base import Array
from radbench.models.features.backbones import BackboneSettings
from radbench.models.features.feature_store import FeatureStore
from radbench.models.features.views import ViewSettings, require_images, shown_images, warn_of_stand_ins
from radbench.nn.tensors import best_device, region_means
from radbench.schema.example import Example

_BLOCK = 1024


@dataclass(frozen=True)
class NeighbourSettings(BackboneSettings, ViewSettings):
    regions: int = setting(
        1, "Images are compared by their mean features on a grid of this many cells by this many.", least=1
    )


class NearestImage:
    def __init__(self, setup: Setup) -> None:
        self._settings = setup.settings(NeighbourSettings)
        training = [example for example in setup.training_examples() if example.target]
        require_images(training, "the training data")
        self._training = [example for example in training if example.images]
        self._commonest = mode(example.target for example in training)
        self._store, self._device = FeatureStore(self._settings), best_device()

    def predict(self, examples: Sequence[Example]) -> list[str]:
        require_images(examples, "these examples")
        warn_of_stand_ins(examples, self._settings.views)
        seen = [example for example in examples if example.images]
        if unseen := len(examples) - len(seen):
            warn(f"{unseen:,} of {len(examples):,} studies have no image, and get the commonest training text.")
        texts = iter(self._texts_for(seen) if seen else ())
        return [next(texts) if each.images else self._commonest for each in examples]

    def _texts_for(self, examples: Sequence[Example]) -> list[str]:
        return [nearest.target for (nearest,) in self.nearest(examples, 1)]

    def nearest(self, examples: Sequence[Example], count: int) -> list[list[Example]]:
        """For examples that have images: the training examples, nearest first. Of equally near ones, the first."""
        return self._search(examples, count)[0]

    def _search(self, examples: Sequence[Example], count: int) -> tuple[list[list[Example]], Array]:
        """As `nearest`, with the cosines."""
        queries = torch.cat(list(self._vectors(examples)))
        best = torch.zeros(len(examples), 0, device=self._device)
        nearest = best.long()
        for block, vectors in enumerate(self._vectors(self._training)):
            places = block * _BLOCK + torch.arange(len(vectors), device=self._device).expand(len(examples), -1)
            cosines, order = torch.cat([best, queries @ vectors.T], 1).sort(dim=1, descending=True, stable=True)
            best, nearest = cosines[:, :count], torch.cat([nearest, places], 1).gather(1, order[:, :count])
        return [[self._training[at] for at in places] for places in nearest.tolist()], best.cpu().double().numpy()

    def _vectors(self, examples: Sequence[Example]) -> Iterator[torch.Tensor]:
        """For each example, the sum over its images. Of unit length, in blocks."""
        shown = [shown_images(example, self._settings.views) for example in examples]
        rows = iter(self._store.rows_for([image for images in shown for image in images]))
        for start in range(0, len(shown), _BLOCK):
            counts = [len(images) for images in shown[start : start + _BLOCK]]
            features = self._store.read(list(islice(rows, sum(counts)))).to(self._device)
            pooled = region_means(features, self._settings.regions)
            yield F.normalize(torch.stack([each.sum(0) for each in pooled.split(counts)]))


class ImageConsensus(NearestImage):
    """Of the targets of the nearest training images, the one that agrees best with the others."""

    def __init__(self, setup: Setup) -> None:
        check_keys(setup.values, ConsensusSettings, NeighbourSettings)
        self._voting = fill(ConsensusSettings, setup.values)
        self._agreement, own = Agreement(self._voting.score), values_of(self._voting)
        super().__init__(replace(setup, values={key: value for key, value in setup.values.items() if key not in own}))

    def _texts_for(self, examples: Sequence[Example]) -> list[str]:
        found = zip(*self._search(examples, self._voting.k), strict=True)
        return self._agreement.choose(
            [self._voting.votes([each.target for each in nearest], cosines) for nearest, cosines in found]
        )

"""A logistic regression for each CheXpert observation, on pooled image features."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from radbench.core.settings import setting
from radbench.io.observations import OBSERVATIONS, POSITIVE
from radbench.models.base import Encoded
from radbench.models.features.feature_store import BLANK
from radbench.models.label_source import LabelSource
from radbench.nn.tensors import region_means
from radbench.schema.example import Example

# F1 is highest at a threshold of half that F1 (Lipton et al. 2014), so never above 0.5. Of equal ones, the first wins.
_THRESHOLDS = [twentieths / 20 for twentieths in range(10, 0, -1)]
_EXAMPLES_FOR_STATISTICS, _BLOCK = 1024, 256
# No Finding comes first. Support Devices comes last, and may stand beside it.
_ABNORMAL = slice(1, -1)


@dataclass(frozen=True)
class ClassifierSettings:
    labels: str | None = setting(
        None,
        "The labels that the classifier of findings learns: rules (radbench's rule labeler), chexbert, chexbert:FILE "
        "with its weights, or a label file. Unset: rules.",
    )
    regions: int = setting(
        3, "The classifier reads the mean features on a grid of this many cells by this many.", least=1
    )
    weight_norm: float = setting(
        1.5, "The expected norm of each finding's weights. Lower guards more against overfitting.", least=1e-6
    )


class FindingClassifier(nn.Module):
    """`features` gives those of a batch's images, as `FeatureModel.features` does."""

    mean: Tensor
    scale: Tensor
    example_count: Tensor
    threshold: Tensor

    def __init__(
        self, settings: ClassifierSettings, channels: int, features: Callable[[Sequence[Encoded]], Tensor]
    ) -> None:
        super().__init__()
        self._settings, self._features = settings, features
        width = channels * settings.regions**2
        self.weight = nn.Parameter(torch.zeros(len(OBSERVATIONS), width))
        self.bias = nn.Parameter(torch.zeros(len(OBSERVATIONS)))
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("scale", torch.ones(width))
        self.register_buffer("example_count", torch.ones(()))
        self.register_buffer("threshold", torch.tensor(_THRESHOLDS[0]))

    @torch.no_grad()
    def initialize(self, training: Sequence[Encoded]) -> None:
        """It begins by giving every image each observation's share of the training data."""
        sample = self._pooled(training[:: max(1, len(training) // _EXAMPLES_FOR_STATISTICS)])
        self.mean.copy_(sample.mean(0))
        self.scale.copy_(sample.std(0, correction=0) + 1e-6)
        self.example_count.fill_(len(training))
        self.bias.copy_(((self.truth(training).sum(0) + 0.5) / (len(training) + 1)).logit())

    def forward(self, batch: Sequence[Encoded]) -> Tensor:
        """Logits [examples, observations]."""
        inputs = (self._pooled(batch) - self.mean) / self.scale
        inputs[[at for at, each in enumerate(batch) if each.source == [BLANK]]] = 0
        return F.linear(inputs, self.weight, self.bias).float()

    def _pooled(self, batch: Sequence[Encoded]) -> Tensor:
        """The mean of each region, over all of an example's images."""
        images = region_means(self._features(batch), self._settings.regions)
        return torch.stack([own.mean(0) for own in images.split([len(each.source) for each in batch])])

    def truth(self, batch: Sequence[Encoded]) -> Tensor:
        return torch.tensor([each.present for each in batch], dtype=torch.float32, device=self.bias.device)

    def penalty(self) -> Tensor:
        """A normal prior on the weights, as a share of each decision's loss. So it fades as the data grows."""
        decisions = self.example_count * len(OBSERVATIONS)
        variance = self._settings.weight_norm**2 / self.weight.size(1)
        return self.weight.square().sum() / (2 * variance * decisions)

    def loss(self, batch: Sequence[Encoded]) -> Tensor:
        return F.binary_cross_entropy_with_logits(self(batch), self.truth(batch)) + self.penalty()

    def margins(self, batch: Sequence[Encoded]) -> Tensor:
        """Logits that are above 0 for the observations that a report should state."""
        return _margins(self(batch), float(self.threshold))

    def calibrate(self, validation: Sequence[Encoded]) -> dict[str, float]:
        """Take the threshold with the best micro-F1."""
        logits = torch.cat([self(validation[at : at + _BLOCK]) for at in range(0, len(validation), _BLOCK)])
        truth = self.truth(validation)
        scores = {threshold: _micro_f1(_margins(logits, threshold) > 0, truth) for threshold in _THRESHOLDS}
        best = max(scores, key=scores.__getitem__)
        self.threshold.fill_(best)
        return {"classifier-micro-f1": scores[best], "threshold": best}


def _margins(logits: Tensor, threshold: float) -> Tensor:
    """The abnormalities above the threshold are stated, unless No Finding is further above it than they together."""
    margins = logits - torch.tensor(threshold).logit()
    excess = (logits.sigmoid() - threshold).relu()
    is_normal = excess[:, 0] > excess[:, _ABNORMAL].sum(1)
    margins[is_normal, _ABNORMAL] = -margins[is_normal, _ABNORMAL].abs()
    margins[:, 0] = -margins[:, _ABNORMAL].amax(1)
    return margins


def _micro_f1(stated: Tensor, truth: Tensor) -> float:
    return float(200 * (stated * truth).sum() / (stated.sum() + truth.sum()).clamp(min=1))


def with_labels(
    encode: Callable[[Sequence[Example]], list[Encoded]], examples: Sequence[Example], source: LabelSource
) -> list[Encoded]:
    """Those that the source has labels for, with what is `present` in their targets."""
    found, labels = zip(*source.labelled(examples, examples[0].writes), strict=True)
    return [
        replace(each, present=tuple(label == POSITIVE for label in own))
        for each, own in zip(encode(found), labels, strict=True)
    ]

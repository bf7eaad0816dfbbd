"""Makes probabilities mean what they say, and measures whether they do."""

import torch
from torch import Tensor
from torch.nn import functional


def fit_temperature(scores: Tensor, truth: Tensor) -> float:
    """The divisor of the scores that makes the truth likeliest.

    Never under 1: a small set with no mistake in it would otherwise call everything certain.
    """
    candidates = torch.logspace(0, 1, 101).tolist()
    return float(
        min(candidates, key=lambda it: functional.cross_entropy(scores / it, truth).item())
    )


def calibration_error(probabilities: Tensor, truth: Tensor) -> float:
    """The mean gap between confidence and accuracy, over ten bands of confidence."""
    confidence, choice = probabilities.max(1)
    bands = (confidence * 10).long().clamp(max=9)
    gaps = torch.zeros(10).index_add(0, bands, confidence - (choice == truth).float())
    return gaps.abs().sum().item() / len(truth)

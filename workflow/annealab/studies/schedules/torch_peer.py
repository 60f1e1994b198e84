"""The same run as a plain PyTorch loop: the peer in `annealab bench`, and no part of the study."""

import numpy as np
import torch
from torch.nn import functional

from annealab.studies.schedules.networks import he_normal
from annealab.studies.schedules.sweep import Trial
from annealab.studies.schedules.training import Examples

Tensors = tuple[torch.Tensor, torch.Tensor]  # samples and labels


def as_tensors(examples: Examples, device: str) -> Tensors:
    samples, labels = map(np.asarray, examples)
    inputs = torch.tensor(samples, device=device)
    return inputs[:, None] / 255 if inputs.ndim == 3 else inputs, torch.tensor(labels, device=device).long()


def adam_run(trial: Trial, rates: np.ndarray, train: Tensors, held_out: Tensors) -> list[float]:
    """The held-out AUC by epoch, from the first weights of the trial's one seed."""
    (samples, labels), learner, (seed,) = train, trial.learner, trial.seeds
    parameters = [_parameter(array, samples.device) for array in he_normal(learner.architecture, trial.rng(seed, 0))]
    optimiser = torch.optim.Adam(parameters, fused=True)
    curve = []
    for rate, batches in zip(rates, trial.draws(range(len(rates)), len(labels)).batches[0], strict=True):
        optimiser.param_groups[0]["lr"] = float(rate)
        for batch in torch.tensor(batches, device=samples.device):
            optimiser.zero_grad()
            functional.cross_entropy(_logits(parameters, samples[batch], learner.dropout), labels[batch]).backward()
            optimiser.step()
        with torch.no_grad():
            outputs = torch.cat([_logits(parameters, part, 0) for part in held_out[0].split(100)])
            curve.append(_auc(outputs.softmax(1), held_out[1]))
    return curve


def _parameter(array: np.ndarray, device: torch.device) -> torch.Tensor:
    tensor = torch.tensor(array, device=device)
    if tensor.ndim == 4:  # channels last is PyTorch's fastest layout
        tensor = tensor.permute(3, 2, 0, 1).clone(memory_format=torch.channels_last)
    return tensor.requires_grad_()


def _logits(parameters: list[torch.Tensor], hidden: torch.Tensor, dropout: float) -> torch.Tensor:
    if hidden.ndim == 4:
        for kernel, bias in (parameters[:2], parameters[2:4]):
            hidden = functional.max_pool2d(functional.conv2d(hidden, kernel, bias), 2).relu()
        features = functional.dropout(hidden.permute(0, 2, 3, 1).flatten(1), dropout)
        return torch.addmm(parameters[5], features, parameters[4])
    for weights, bias in zip(parameters[:-1:2], parameters[1::2], strict=True):
        hidden = torch.addmm(bias, hidden, weights).relu()
    return functional.dropout(hidden, dropout) @ parameters[-1]


def _auc(scores: torch.Tensor, labels: torch.Tensor) -> float:
    """By the Mann-Whitney rank sum, which is far quicker than a call to scikit-learn."""
    members = functional.one_hot(labels)
    count, ranks = members.sum(0), scores.argsort(0).argsort(0)
    wins = (ranks * members).sum(0) - count * (count - 1) / 2
    return (wins / (count * (len(labels) - count))).mean().item()

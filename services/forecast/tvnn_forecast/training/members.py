"""Fits one member on one fold: in closed form if it is linear, by gradient descent if not."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from tvnn.series.arrays import Floats
from tvnn_forecast.training.folds import Fold, Windows
from tvnn_forecast.training.member import MOST_EMBEDDED_COLUMNS, Member, MemberConfig

CELLS_IN_BATCH = 192
LEARNING_RATE = 4e-3


class Examples(NamedTuple):
    features: Tensor  # [windows, units, features]
    profiles: Tensor | None
    target: Tensor  # [windows, units, outputs]
    weight: Tensor  # [windows, units, 1]


@torch.no_grad()
def prepare(
    config: MemberConfig, fold: Fold, seed: int = 0, windows: Windows | None = None
) -> tuple[Member, Examples]:
    """A member that repeats its anchor, and the examples to improve it on."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        member = Member(config)
    for name, parameter in member.named_parameters():
        if "koopman" in name or "gains" in name:
            parameter.zero_()
    if windows is None:
        windows, (past, future) = fold.train, fold.rooted(config.root)
    else:
        past, future = map(fold.roots[config.root], (windows.past, windows.future))
    # Padded windows would blur an exact law. They are left out while they are few.
    known = windows.clock[:, 1]
    wanted = max(config.context, config.period + 2 if config.cycles else 0)
    long_enough = known >= min(wanted, float(known.quantile(0.25)) if len(known) else 0)
    member.center.copy_(fold.sample(config.root).mean(dim=0)[:, None])
    scaling = fold.scaling
    for bound, extreme in (member.low, scaling.low), (member.high, scaling.high):
        bound.copy_(fold.roots[config.root](torch.tensor(scaling.for_graph(extreme))[:, None]))
    if config.rank:
        member.components.copy_(fold.components(config.root)[:, : config.rank])
    observed = member.observe(past, windows.clock[:, :1, None])
    measured = windows.measured[..., : config.steps].float().mean(dim=-1, keepdim=True)
    spread = torch.ones(()) if observed.spread is None else observed.spread
    weight = (measured > 0.5) * spread  # Halfway between relative and absolute errors.
    if config.rank:
        weight = weight.mean(dim=1, keepdim=True)
    parts = (
        observed.features,
        observed.profiles,
        member.target(future[..., : config.steps], observed),
        weight,
    )
    return member, Examples(*(part if part is None else part[long_enough] for part in parts))  # type: ignore[arg-type]


@torch.no_grad()
def ridge_path(examples: Examples, ridges: Sequence[float]) -> list[Tensor]:
    """K^g, with its bias as the last row, for each penalty: one decomposition serves them all."""
    root = examples.weight.flatten(0, 1).double().sqrt()
    features = nn.functional.pad(examples.features.flatten(0, 1).double(), (0, 1), value=1) * root
    target = examples.target.flatten(0, 1).double() * root
    values, vectors = torch.linalg.eigh(features.T @ features)
    projected = vectors.T @ (features.T @ target)
    unit = values.mean() + 1e-30
    return [(vectors @ (projected / (values + ridge * unit)[:, None])).float() for ridge in ridges]


def repeating_operator(member: Member) -> Tensor:
    """For a member that reads the last row and a profile: the K^g that gives that profile back."""
    profile = torch.linalg.pinv(member.profile_basis)[:, member.config.profile_lead :]
    last_row = -torch.ones_like(profile[:1])
    return torch.cat([last_row, profile, 0 * last_row])


@torch.no_grad()
def set_operator(member: Member, operator: Tensor) -> Member:
    member.koopman.weight.copy_(operator[:-1].T)
    member.koopman.bias.copy_(operator[-1])
    return member


def descend(member: Member, examples: Examples, steps: int, noisy: bool, seed: int) -> Member:
    """AdamW on the whole horizon's error. Noisy data gets dropout and a loss with light tails."""
    windows, units, _ = examples.features.shape
    if windows == 0:
        return member
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    generator = torch.Generator().manual_seed(seed)
    data = [part if part is None else part.to(device) for part in examples]
    if units > MOST_EMBEDDED_COLUMNS:  # The columns have no identity, so a batch may mix them.
        data = [part if part is None else part.flatten(0, 1)[:, None] for part in data]
        windows, units = windows * units, 1
    features, profiles, target, weight = data
    assert features is not None and target is not None and weight is not None
    weight = (weight / (weight.mean() + 1e-30)).sqrt()
    size = max(16, CELLS_IN_BATCH // units)
    batches = torch.randint(windows, (steps, size), generator=generator).to(device)
    keep = torch.rand(61, size, units, member.config.hidden, generator=generator) > 0.1
    masks = (keep / 0.9).to(device)

    parameters = list(member.to(device).parameters())
    optimiser = torch.optim.AdamW(parameters, weight_decay=0.5 if noisy else 0, fused=True)
    for step, batch in enumerate(batches):
        rate = min((step + 1) / (0.1 * steps), (steps - step) / (0.9 * steps))
        optimiser.param_groups[0]["lr"] = LEARNING_RATE * rate
        moved = member.advance(
            features[batch],
            None if profiles is None else profiles[batch],
            masks[step % len(masks)] if noisy else None,
        )
        errors = (moved - target[batch]) * weight[batch]
        loss = nn.functional.smooth_l1_loss(errors, torch.zeros_like(errors), beta=0.3)
        optimiser.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        nn.utils.clip_grad_norm_(parameters, 1.0, foreach=True)
        optimiser.step()
    return member.cpu()


@torch.no_grad()
def held_out_forecasts(
    member: Member, fold: Fold, operators: Sequence[Tensor] | None = None
) -> list[Floats]:
    """The member's forecasts in the user's units: one for each operator, or one as it stands."""
    root = fold.roots[member.config.root]
    past = root(fold.held.past[..., -member.config.reach :])
    observed = member.observe(past, fold.held.clock[:, :1, None])
    moved = (
        [member.advance(observed.features, observed.profiles)]
        if operators is None
        else [observed.features @ operator[:-1] + operator[-1] for operator in operators]
    )
    return [fold.in_units(root.inverse(member.decode(each, observed))) for each in moved]

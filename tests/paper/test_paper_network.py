import numpy as np
import pytest
import torch

from tvnn_forecast.model.fourier import low_pass
from tvnn_forecast.paper.loss import Examples, losses
from tvnn_forecast.paper.network import RIDGE, TVNN, PaperConfig


def network(**options):
    torch.manual_seed(0)
    return TVNN(PaperConfig(**{"columns": 3, "segment": 8, "horizon": 20, **options})).eval()


def forecast(model, context):
    return model(context).forecast


def ridge_dmd(previous, current):
    """By the singular value decomposition, which the product does not use."""
    u, s, vt = torch.linalg.svd(previous.double(), full_matrices=False)
    inverse = s / (s**2 + RIDGE * s.square().mean(dim=1, keepdim=True))
    return (vt.mT @ torch.diag_embed(inverse) @ u.mT).float() @ current


@pytest.mark.parametrize("columns", [1, 3, 12])
def test_the_roll_out_follows_the_equations(columns):
    model = network(columns=columns)
    slow, fast = model.global_module, model.local_module
    context = torch.randn(4, 64, columns)
    waves = low_pass(64, 0.3, "original") @ context
    global_parts, local_parts = (list(part.split(8, dim=1)) for part in (waves, context - waves))
    for _ in range(3):
        global_parts.append(
            slow.autoencoder.decode(slow.autoencoder.encode(global_parts[-1]) @ slow.koopman)
        )
        previous, current = map(fast.autoencoder.encode, local_parts[-2:])
        operator = ridge_dmd(previous, current) + fast.residual
        local_parts.append(fast.autoencoder.decode(current @ operator))

    expected = torch.cat(global_parts[-3:], dim=1) + torch.cat(local_parts[-3:], dim=1)
    torch.testing.assert_close(forecast(model, context), expected, atol=1e-4, rtol=1e-4)
    first_operator = ridge_dmd(*map(fast.autoencoder.encode, local_parts[6:8]))
    for operator in (fast.operator(context), model(context).operator):
        assert operator.shape == (4, 2 * columns, 2 * columns)
        torch.testing.assert_close(operator, first_operator, atol=1e-4, rtol=1e-4)


def test_the_learnt_operators_start_orthogonal():
    model = network()
    for operator in (model.global_module.koopman, model.local_module.residual):
        torch.testing.assert_close(operator @ operator.T, torch.eye(6))


@pytest.mark.parametrize(("off", "on"), [("global", "local"), ("local", "global")])
def test_with_one_module_off_the_other_forecasts_the_whole_signal(off, on):
    model, context = network(**{f"use_{off}": False}), torch.randn(2, 64, 3)
    torch.testing.assert_close(
        (getattr(model, f"{on}_module").filter @ context)[:, -8:], context[:, -8:]
    )
    before = forecast(model, context)
    for parameter in getattr(model, f"{off}_module").parameters():
        parameter.data += 1
    assert before.shape == (2, 24, 3)
    assert torch.equal(forecast(model, context), before)


def test_one_context_does_not_touch_another():
    model, context = network(), torch.randn(3, 64, 3)
    alone = forecast(model, context[:1])
    context[1] = torch.nan
    torch.testing.assert_close(forecast(model, context)[:1], alone)


def test_the_five_losses_and_their_weights():
    model = network()
    slow, fast = model.global_module, model.local_module
    batch = Examples(*(torch.randn(5, rows, 3) for rows in (8, 16, 8, 8)))
    latent = slow.autoencoder.encode(batch.global_part)
    global_forecast = slow.autoencoder.decode(latent @ slow.koopman)
    previous, current = fast.autoencoder.encode(batch.local_part).split(8, dim=1)
    local_forecast = fast.autoencoder.decode(
        current @ (ridge_dmd(previous, current) + fast.residual)
    )
    errors = [
        slow.autoencoder.decode(latent) - batch.global_part,
        global_forecast - batch.global_target,
        fast.autoencoder.decode(current) - batch.local_part[:, 8:],
        local_forecast - batch.local_target,
        global_forecast + local_forecast - batch.global_target - batch.local_target,
    ]
    expected = [error.square().mean().item() for error in errors]

    terms = losses(slow, fast, batch)

    assert [term.item() for term in terms] == pytest.approx(expected, rel=1e-4)
    assert terms.total().item() == pytest.approx(np.dot(expected, [0.1, 0.1, 0.3, 0.4, 0.1]), 1e-4)
    terms.total().backward()
    assert all(parameter.grad.abs().sum() > 0 for parameter in model.parameters())

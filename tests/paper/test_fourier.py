import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from tvnn_forecast.model.fourier import low_pass


def wave(length, cycles):
    return torch.cos(2 * torch.pi * cycles * torch.arange(length) / length + 0.4)[:, None]


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(1, 70), st.floats(0.01, 0.5), st.sampled_from(["original", "symmetric"]))
def test_the_parts_match_an_fft_and_sum_to_the_input(length, alpha, mask):
    rows = np.random.default_rng(length).normal(size=(2, length, 3))
    spectrum = np.fft.fft(rows, axis=1)
    if mask == "original":
        spectrum[:, int((1 - alpha) * length) :] = 0
    else:
        cycles = np.rint(np.abs(np.fft.fftfreq(length)) * length)
        spectrum[:, cycles <= int(alpha * length)] = 0
    local = np.fft.ifft(spectrum, axis=1).real

    global_part = low_pass(length, alpha, mask) @ torch.tensor(rows).float()

    np.testing.assert_allclose(global_part.numpy() + local, rows, atol=1e-5)


@pytest.mark.parametrize(
    ("mask", "cycles", "share"),
    [
        ("original", 0, 0.0),
        ("original", 3, 0.5),
        ("original", 12, 0.5),
        ("original", 13, 0.0),
        ("symmetric", 0, 1.0),
        ("symmetric", 12, 1.0),
        ("symmetric", 13, 0.0),
    ],
)
def test_the_share_of_a_wave_that_is_global(mask, cycles, share):
    rows = wave(40, cycles)
    torch.testing.assert_close(low_pass(40, 0.3, mask) @ rows, share * rows, atol=1e-5, rtol=0)

import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from tests.pattern.made_up import koopman
from tvnn.errors import InputError
from tvnn_pattern.prompt import RANKS, ROLE, WIDEST_NUMBER, MatrixFormat, WindowFormat


def prompt(matrix, form):
    format = MatrixFormat.like(matrix, form)
    return format.write(format.of_matrices([matrix]).numbers)[0]


def test_the_paper_form_is_the_normalised_matrix_in_two_decimals():
    # The mean is 2.5 and the standard deviation 1.118.
    assert prompt(koopman([[1, 2], [3, 4]]), "paper") == (
        "You are an expert in matrix feature analysis, and you will receive a Koopman matrix "
        "representing the time-varying patterns of biologically related systems. Please output "
        "the predicted patterns of the biologically related system based on this matrix.\n"
        "Input: [-1.34, -0.45][0.45, 1.34]\nOutput:"
    )


def test_above_size_eight_the_paper_form_is_eight_eigenvalue_magnitudes():
    assert prompt(koopman(np.eye(8)), "paper").count("[") == 8
    diagonal = np.array([1, -9, 2, 3, 4, -5, 6, 7, -9])  # Sums to zero, so Eq. 28 only scales.
    expected = np.array([9, 9, 7, 6, 5, 4, 3, 2]) / np.diag(diagonal).std()
    line = prompt(koopman(np.diag(diagonal)), "paper").splitlines()[1]
    assert line == "Input: " + " ".join(f"{value:.2f}" for value in expected)


def test_the_default_form_keeps_the_scale_and_the_statistics():
    matrix = koopman([[0.9, -0.001], [0, 0.5]], change=(0.0034, -2))
    assert prompt(matrix, "default") == (
        f"{ROLE}\nInput: matrix in hundredths [90 0][0 50]\nIn thousandths: radius 900\n"
        "level 500 -1000\namplitude 200 100\nchange 3 -2000\nOutput:"
    )


def test_only_the_default_form_tells_growth_from_decay():
    turn = np.array([[0.6, -0.5], [0.5, 0.6]])
    assert prompt(koopman(turn), "paper") == prompt(koopman(2 * turn), "paper")
    assert prompt(koopman(turn), "default") != prompt(koopman(2 * turn), "default")


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.integers(1, 10).flatmap(lambda n: arrays(float, (n, n), elements=st.floats(-1e10, 1e10))),
    st.sampled_from(["default", "paper"]),
)
def test_every_number_is_written_and_fits_the_room_kept_for_it(matrix, form):
    payload = koopman(matrix)
    count = MatrixFormat.like(payload, form).of_matrices([payload]).numbers.shape[1]
    written = re.findall(r"-?\d[\d.e+]*", prompt(payload, form))
    assert len(written) == count
    assert max(map(len, written)) < WIDEST_NUMBER


def test_ranks_keep_order_and_split_a_gap_in_the_middle():
    values = np.r_[np.linspace(0, 1, 640), np.linspace(9, 10, 640)]
    numbers = np.column_stack([np.ones_like(values), values])
    format = WindowFormat().ranked(numbers, np.ones(1280), [1])
    prompts = format.write(format.ranks(np.array([[1, -1e9], [7, 4.9], [1, 5.1], [1, 1e9]])))
    assert prompts == [f"<1:{rank}>Output:" for rank in (0, RANKS // 2 - 1, RANKS // 2, RANKS - 1)]
    assert format.ranks_in(prompts[:2]).tolist() == [[0], [RANKS // 2 - 1]]
    reloaded = WindowFormat.model_validate_json(format.model_dump_json())
    np.testing.assert_array_equal(reloaded.ranks(numbers), format.ranks(numbers))


def test_a_rank_counts_the_edges_below_a_value_and_half_of_those_that_equal_it():
    numbers = np.random.default_rng(0).poisson([0.3, 3, 300], (500, 3)).astype(float)
    format = WindowFormat().ranked(numbers, np.ones(500), [0, 1, 2])
    values, edges = numbers[..., None], np.array(list(format.edges.values()))
    expected = ((values > edges).sum(-1) + (values >= edges).sum(-1)) // 2
    np.testing.assert_array_equal(format.ranks(numbers), expected)


def test_a_pretrained_base_reads_the_ranks_as_text():
    numbers = np.arange(128.0).reshape(64, 2)
    format = WindowFormat().ranked(numbers, np.ones(64), [0, 1], in_digits=True)
    assert format.write(format.encode(np.array([[-1.0, 999]]))) == [
        f"{ROLE}\nInput: descriptor, in ranks of 32: 00 31\nOutput:"
    ]


def test_only_the_default_form_needs_the_statistics():
    whole, bare = koopman(np.eye(2)), koopman(np.eye(2), level=(), amplitude=(), change=())
    assert MatrixFormat.like(whole, "paper").of_matrices([bare]).numbers.shape == (1, 4)
    with pytest.raises(InputError, match=r"matrices\[1\].level is missing"):
        MatrixFormat.like(whole, "default").of_matrices([whole, bare])

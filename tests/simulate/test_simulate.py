import json
import subprocess
import sys

import numpy as np
import pytest
from scipy.integrate import solve_ivp

from tvnn.errors import TvnnError
from tvnn.tables.options import ReadOptions
from tvnn.tables.read import read_table
from tvnn_forecast.examples.simulate import pendulum, simulate


def run_command(*arguments):
    command = [sys.executable, "-m", "tvnn_cli", "simulate", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.parametrize("theta", [0.8, 2.4, 3.1])
def test_the_pendulum_keeps_its_energy(theta):
    angle, velocity = pendulum(9000, theta).T
    energy = velocity**2 / 2 + 9.81 * (1 - np.cos(angle))
    np.testing.assert_allclose(energy, 9.81 * (1 - np.cos(theta)), rtol=1e-6)


def test_the_pendulum_agrees_with_an_adaptive_solver():
    times = 0.1 * np.arange(200)
    exact = solve_ivp(
        lambda _, state: [state[1], -9.81 * np.sin(state[0])],
        (0, times[-1]),
        [2.4, 0],
        method="DOP853",
        t_eval=times,
        rtol=1e-11,
        atol=1e-11,
    )
    np.testing.assert_allclose(pendulum(200, 2.4), exact.y.T, atol=1e-4)


def test_proteomics_is_the_noisy_pendulum_turned_into_32_columns():
    noisy, clean = simulate("proteomics").values, simulate("proteomics", noise=0).values
    assert noisy.shape == (2000, 32)
    assert np.linalg.matrix_rank(noisy) == 2
    np.testing.assert_allclose(np.linalg.norm(clean, axis=1), np.hypot(*pendulum(2000, 2.4).T))
    assert np.square(noisy - clean).sum(axis=1).mean() == pytest.approx(2 * 0.1**2, rel=0.1)


def test_gene_takes_euler_steps_of_the_lorenz_system():
    values = simulate("gene").values
    x, y, z = values[:-1].T
    slopes = np.column_stack([10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z])
    np.testing.assert_allclose(np.diff(values, axis=0), 0.01 * slopes, atol=1e-12)


def test_proteomics_labels_follow_the_angle():
    rising = simulate("proteomics", labels=True).labels == "Increase"
    slope = np.gradient(pendulum(3600, 2.4)[:, 0])
    assert np.array_equal(rising[1:-1], slope[1:-1] > 0)


def test_gene_labels_name_the_regime():
    frame = simulate("gene", labels=True)
    assert frame.labels[[0, 399, 400, 799, 800]].tolist() == ["Stable"] * 2 + ["Chaos"] * 2 + [
        "Stable"
    ]
    # z settles at, or circles near, ρ − 1.
    assert frame.values[frame.labels == "Stable", 2].mean() == pytest.approx(14, abs=1.5)
    assert frame.values[frame.labels == "Chaos", 2].mean() > 22


@pytest.mark.parametrize("name", ["proteomics", "gene"])
def test_the_seed_settles_the_series_and_more_rows_only_extend_it(name):
    short = simulate(name, 100, seed=3).values
    np.testing.assert_allclose(short, simulate(name, 300, seed=3).values[:100], atol=1e-12)
    assert not np.allclose(short, simulate(name, 100, seed=4).values)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"name": "cells"}, "'cells'"),
        ({"rows": 0}, "rows is 0"),
        ({"rows": 10**9}, "at most 200,000"),
        ({"seed": -1}, "seed is -1"),
        ({"theta": 4.0}, "radians"),
        ({"theta": float("nan")}, "radians"),
        ({"noise": -0.1}, "noise is -0.1"),
        ({"noise": float("inf")}, "noise is inf"),
        ({"name": "gene", "theta": 1.0}, "Leave it out"),
    ],
)
def test_a_bad_option_is_named(options, cause):
    with pytest.raises(TvnnError, match=cause):
        simulate(**{"name": "proteomics", **options})


def test_the_command_writes_a_file_that_reads_back(tmp_path):
    path = tmp_path / "gene.csv"
    assert run_command("gene", "-o", path, "--labels", "--rows", 500, "--seed", 2).returncode == 0
    assert path.read_text().startswith("step,x0,x1,x2,label\n0,")
    (frame,) = read_table(path, ReadOptions(label_column="label")).frames
    expected = simulate("gene", 500, 2, labels=True)
    np.testing.assert_allclose(frame.values, expected.values)
    assert frame.labels.tolist() == expected.labels.tolist()


def test_a_refused_command_leaves_the_file_as_it_was(tmp_path):
    path = tmp_path / "kept.csv"
    path.write_text("kept")
    result = run_command("proteomics", "-o", path, "--rows", 0)
    assert (result.returncode, result.stderr) == (2, "error: rows is 0. Ask for at least 1.\n")
    assert path.read_text() == "kept"


def test_the_command_describes_its_file_as_json(tmp_path):
    path = tmp_path / "gene.csv"
    printed = json.loads(run_command("gene", "-o", path, "--rows", 50, "--json").stdout)
    assert (printed["output"], printed["rows"], len(printed["columns"])) == (str(path), 50, 3)

"""Values that were filled in are no evidence that a series is calm."""

import numpy as np

from tests.series import frame, trained

NOISE = 50 + np.random.default_rng(0).normal(size=(1000, 1))


def test_gaps_do_not_narrow_the_bands():
    forecaster = trained(frame(NOISE[:400]), 4).forecaster()
    gappy = np.where(np.arange(len(NOISE))[:, None] % 4 == 3, NOISE, np.nan)
    whole, sparse = (
        np.mean(
            [
                np.ptp(forecaster.predict(frame(v[:n]), 4).quantiles, 0)
                for n in range(500, 1000, 100)
            ]
        )
        for v in (NOISE, gappy)
    )
    assert sparse > 0.8 * whole

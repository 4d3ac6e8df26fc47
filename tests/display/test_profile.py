import numpy as np
import pytest
from scipy import integrate, stats

import dprime as dp
from dprime.display import expected_output, expected_profile
from dprime.display.monitors import as_seen


@pytest.mark.parametrize(
    ("mean", "sd", "level", "expected"),
    [(178, 8.4, 125, 0.979374), (178, 34.3, 215, 0.210936), (128, 34.3, 155, 0.280024)],
)
def test_closed_form_and_quadrature_give_the_check_values(mean, sd, level, expected):
    window = dp.Window(level, 100, "linear_exact", continuous=True)

    class Opaque:
        apply = staticmethod(window.apply)

    assert expected_output(window, mean, sd) / 255 == pytest.approx(expected, abs=1e-6)
    assert expected_output(Opaque(), mean, sd) / 255 == pytest.approx(expected, abs=1e-6)


def test_quadrature_of_a_curved_display():
    window = dp.Window(150, 60, "sigmoid", gamma=2.2, invert=True, continuous=True)
    means = np.array([[128, 150], [178, 128]])
    expected = [
        integrate.quad(lambda x, m=m: window.apply([x])[0] * stats.norm.pdf(x, m, 20), 0, 350)[0]
        for m in means.ravel()
    ]
    np.testing.assert_allclose(expected_output(window, means, 20).ravel(), expected, rtol=1e-6)


@pytest.mark.parametrize("level", [-500, 20, 400, 1e5])
def test_a_far_window_gives_a_profile_of_zeros_not_rounding_noise(level):
    window = dp.Window(level, 100, "linear_exact")
    assert not expected_profile(window, present=[145.0, 160.3], absent=178, sd=8.4).any()


@pytest.mark.parametrize("keys", [{}, {"ambient": 5}, {"monitor_gamma": 2.2}])
def test_the_expected_just_noticeable_differences_are_a_mean_over_the_noise(keys):
    seen = as_seen(dp.Luminance(dp.Window(40, 100), **keys))
    means, noise = (
        np.array([-20, 30, 85]),
        15 * stats.norm.ppf((np.arange(100_000) + 0.5) / 100_000),
    )
    simulated = seen.apply(means[:, None] + noise).mean(axis=1)
    assert dp.display.expected_output(seen, means, 15) == pytest.approx(simulated, abs=0.02)

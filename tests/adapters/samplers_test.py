"""nutpie and emcee draw from the right posterior."""

import numpy as np
import pytest

import gradport

pytestmark = pytest.mark.slow

# Rubin (1981), as in Gelman et al., Bayesian Data Analysis.
SCHOOLS = {
    "school": list("ABCDEFGH"),
    "y": [28.0, 8.0, -3.0, 7.0, -1.0, 1.0, 18.0, 12.0],
    "sigma": [15.0, 10.0, 16.0, 11.0, 9.0, 11.0, 10.0, 18.0],
}
EIGHT_SCHOOLS = """
data school, y, sigma
param mu, tau <lower=0>, z[levels(school)]
output theta = mu + tau * z
mu ~ normal(0, 5)
tau ~ cauchy(0, 5)
z ~ normal(0, 1)
y ~ normal(theta[school], sigma)
"""


def assert_means(draws, expected, largest_error):
    import arviz

    errors = arviz.mcse(draws)
    for name, mean in expected.items():
        found, error = draws[name].mean(("chain", "draw")).values, errors[name].values
        print(name, found, "with Monte Carlo standard error", error)
        assert np.all(error < largest_error)
        assert np.all(np.abs(found - mean) < 4 * error)


def test_nutpie_gives_the_exact_means_of_eight_schools(gp):
    from gradport.adapters.nutpie import sample

    with gp.compile(EIGHT_SCHOOLS, data=SCHOOLS) as model:
        trace = sample(
            model,
            outputs=["theta"],
            dims={"theta": ["school"]},
            chains=4,
            seed=1,
            progress_bar=False,
        )
    draws = trace.posterior
    assert_means(draws, {"mu": 4.397, "tau": 3.597}, 0.1)
    assert draws["z"].shape == (4, 1000, 8)
    expected = draws["mu"] + draws["tau"] * draws["z"][..., 2]
    assert np.allclose(draws["theta"].sel(school="C"), expected, atol=1e-12)


def test_nutpie_keeps_matrices_in_order_and_goes_on_after_failed_points(gp):
    from gradport.adapters.nutpie import sample

    text = "param W[2, 3], s; W ~ normal([[0, 1, 2], [3, 4, 5]], 1); target += 4 * log(s) - s"
    with gp.compile(text) as model:
        trace = sample(model, chains=2, seed=1, progress_bar=False)
    assert_means(trace.posterior, {"W": np.arange(6).reshape(2, 3), "s": 5.0}, 0.2)


def test_a_model_that_cannot_start_says_why(gp):
    from gradport.adapters.nutpie import compile_model

    with gp.compile("param s; 0 ~ normal(0, s - 10)") as model:
        with pytest.raises(gradport.InvalidArgument, match="none of 100 random starts.*line 1"):
            compile_model(model)
        assert compile_model(model, start={"s": 11.0}).n_dim == 1


def test_emcee_includes_the_jacobian_and_repeats_with_a_seed(model):
    import arviz

    from gradport.adapters import emcee

    sampler = emcee.sample(model, 32, 1500, seed=1)
    draws = arviz.convert_to_dataset(emcee.draws(model, sampler, discard=300))
    assert_means(draws, {"b": [2.0, 2.5], "s": 2.0}, 0.06)  # s is gamma(2, 1).
    assert np.array_equal(emcee.sample(model, 32, 5, seed=1).get_chain(), sampler.get_chain()[:5])
    assert emcee.log_prob(model)(np.full((16, 3), np.nan)).tolist() == [-np.inf] * 16

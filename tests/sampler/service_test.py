"""Sample, Summarize and Generate, as a client in any language sees them."""

import threading
import time

import grpc
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import signal, stats

import gradport
from bench.service import resident_bytes
from gradport.v1 import sample_pb2
from jobs.keeper import Keeper
from server.wire import Wire, inline, named, read

# Independent posteriors, each of another constraint, and each known in closed form.
CONJUGATE = """
    data y, counts, faces
    param mu, rate <lower=0>, p <lower=0, upper=1>, shares[3] <simplex>
    y ~ normal(mu, 2)
    rate ~ gamma(2, 1); counts ~ poisson(rate)
    3 ~ binomial(10, p)
    faces ~ multinomial(shares)
    output odds = p / (1 - p)
    output one = sum(shares) > 0
    output undefined = log(mu - 2)
    output refused = normal_lpdf(0, 0, mu - 2)
"""
DATA = {"y": [1.0, 4.0, 0.5, 2.5], "counts": [0, 2, 1], "faces": [1, 5, 0]}


@pytest.fixture(scope="module")
def wire(server):
    wire = Wire(server)
    with wire.channel:
        yield wire


@pytest.fixture(scope="module")
def model(gp):
    return gp.compile(CONJUGATE, DATA)


def refusal(call):
    with pytest.raises(grpc.RpcError) as caught:
        call()
    return f"{caught.value.code().name}: {caught.value.details()}"


def summarize(wire, draws, **more):
    """`draws` has the axes [chain, draw, ...]."""
    sampled = sample_pb2.SampleRequest(chains=len(draws))
    return wire.method("Summarize")(
        sample_pb2.SummarizeRequest(
            sampled=sampled,
            draws=sample_pb2.Draws(
                chain=k,
                count=len(chain),
                parameters=named(x=chain),
                stats=named(**{name: array[k] for name, array in more.items()}),
            ),
        )
        for k, chain in enumerate(draws)
    )


def test_posteriors_in_closed_form_and_the_same_bits_again(model):
    with pytest.warns(gradport.SampleWarning, match="no summary of `undefined`"):
        found = model.sample(seed=2, outputs=["odds", "one", "undefined"])
    assert len(found.warnings) == 1  # In particular, the constant is no trouble.
    exact = {
        "mu": stats.norm(2, 1),
        "rate": stats.gamma(5, scale=1 / 4),
        "p": stats.beta(4, 8),
        "shares": stats.beta([2, 6, 1], [7, 3, 8]),
        "odds": stats.betaprime(4, 8),
    }
    for name, posterior in exact.items():
        assert np.all(np.abs(found.mean[name] - posterior.mean()) < 4 * found.mcse[name])
        assert np.all(found.mcse[name] < 0.03 * posterior.std())
        error = np.abs(posterior.cdf(found.quantiles[name][0.05]) - 0.05)
        assert np.all(error < 4 * np.sqrt(0.05 * 0.95 / found.ess_tail[name]))
    assert_array_equal(np.isnan(found.draws["undefined"]), found.draws["mu"] < 2)

    again = model.sample(seed=2)
    assert all(again.draws[name].tobytes() == found.draws[name].tobytes() for name in again.draws)


def test_an_output_that_fails_does_not_turn_an_integer_into_zero(model):
    with pytest.raises(gradport.InvalidArgument, match="must be positive.*`one` cannot be NaN"):
        model.sample(outputs=["one", "refused"])


def test_a_start_on_a_bound_is_left_to_chance(model):
    """A fit may end there."""
    found, without = model.sample({"mu": 1.0, "rate": 0.0}), model.sample({"mu": 1.0})
    assert_array_equal(found.flat, without.flat)
    with pytest.raises(gradport.InvalidArgument, match="the start of `rate` must be finite"):
        model.sample({"mu": 1.0, "rate": np.inf})


def test_an_improper_target_and_a_hopeless_start_end_with_their_reasons(gp):
    model = gp.compile("input s; param a[2]; a[0] ~ normal(0, s)")
    with pytest.raises(gradport.InvalidArgument, match=r"improper: nothing holds `a\[1\]` back"):
        model.sample(inputs={"s": 1.0})
    with pytest.raises(gradport.InvalidArgument, match="no chain can start.*must be positive"):
        model.sample(inputs={"s": -1.0})


def test_warnings_name_elements_as_the_table_does(gp):
    text = "data g; param a[levels(factor(g))]; output b = 2 * a; a[factor(g)][0] ~ normal(0, 1)"
    data = {"g": [308, 349]}
    with pytest.raises(gradport.InvalidArgument, match=r"nothing holds `a\[349\]` back"):
        gp.compile(text, data).sample()
    with pytest.warns(gradport.FitWarning, match=r"does not determine a\[349\]"):
        gp.compile(text, data).fit()

    model = gp.compile(text.replace("2 * a", "log(a)") + "; a[1] ~ normal(50, 1)", data)
    with pytest.warns(gradport.SampleWarning, match=r"no summary of `b\[308\]`"):
        model.sample(outputs=["b"])


@pytest.mark.slow
def test_an_integrated_model_has_the_marginal_posterior(gp):
    y = np.array([0.5, 3.0, -1.0, 2.0, 4.5])
    text = "data y; param mu, u[len(y)]; u ~ normal(mu, 3); y ~ normal(u, 4); output first = u[0]"
    model = gp.compile(text + "; output twice = 2 * mu", {"y": y}, integrate=["u"])
    with pytest.warns(gradport.SampleWarning, match="`first` takes the integrated parameters"):
        found = model.sample(warmup=200, draws=500, outputs=["first", "twice"])
    assert len(found.warnings) == 1
    assert abs(found.mean["mu"] - y.mean()) < 4 * found.mcse["mu"]
    assert found.sd["mu"] == pytest.approx(np.sqrt(25 / 5), rel=0.1)
    assert_allclose(found.draws["first"], (16 * found.draws["mu"] + 9 * y[0]) / 25, atol=1e-9)


def test_new_rows_must_leave_the_bounds_alone(gp):
    model = gp.compile("data y; param t <lower=max(y)>; t ~ normal(0, 1); output d = t - y", DATA)
    with pytest.raises(gradport.InvalidArgument, match="bounds of `t` change with the new rows"):
        model.sample(outputs=["d"], data={"y": [1.0, 2.0]})


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"chains": 257}, "INVALID_ARGUMENT: chains must be at most 256"),
        ({"warmup": -1}, "warmup must not be negative"),
        ({"target_accept": np.nan}, "target_accept must be between 0 and 1"),
        ({"max_tree_depth": 31}, "max_tree_depth must be at most 30"),
        ({"metric": 7}, "metric 7 is unknown"),
        ({"keep": ["odds"]}, "`odds` is to be kept, but is not among the parameters: mu, rate"),
        ({"chain_starts": inline(np.zeros((3, 5)))}, "must be a real matrix of shape [4, 5]"),
        ({"draws": 10**9}, "RESOURCE_EXHAUSTED: too many bytes of draws"),
        ({"draws": 10**7}, "--max-sampler-bytes"),
    ],
)
def test_a_bad_request_is_refused_before_any_reply(wire, model, fields, message):
    assert message in refusal(lambda: next(wire("Sample", model=model.handle, **fields)))


def test_chains_that_would_fill_the_memory_are_refused(wire, gp):
    model = gp.compile("param a[1000000]; a ~ std_normal()")
    replies = wire("Sample", model=model.handle, chains=256, draws=1)
    assert "bytes of memory for the chains" in refusal(lambda: next(replies))


def test_draws_that_do_not_fit_together_are_refused(wire, model):
    def summary_of(*pieces):
        requests = (sample_pb2.SummarizeRequest(draws=piece) for piece in pieces)
        return refusal(lambda: wire.method("Summarize")(requests))

    first = {"count": 2, "parameters": named(x=[1.0, 2.0])}
    assert "there is no chain 4 of 4" in summary_of(first | {"chain": 4})
    assert "the next draw of chain 0 is 2, not 0" in summary_of(first, first)
    assert "with shape [3]" in summary_of(first | {"count": 3})
    assert "some draws lack `x`" in summary_of(first, {"chain": 1, "count": 2})
    assert "`energy`" in summary_of(first | {"stats": named(energy=[1.0])})
    replies = wire("Generate", model=model.handle, draws={"flat": inline(np.zeros((2, 4)))})
    assert "a real matrix with 5 columns" in refusal(lambda: next(replies))


def test_a_long_run_shares_the_device_keeps_its_memory_and_stops_when_cancelled(tmp_path):
    with Keeper(tmp_path) as keeper:
        model = keeper.gp.compile("param a[2000]; a ~ std_normal()")
        keeper.model.value(np.zeros(2))  # Otherwise the run might end while this compiles.
        wire = Wire(keeper.address)
        replies = wire("Sample", model=model.handle, warmup=0, draws=10**4, max_tree_depth=1)
        sizes, draws = [], 0
        answers = []
        other = threading.Thread(target=lambda: answers.append(keeper.model.value(np.zeros(2))))
        other.start()
        while draws < 8000 or not answers:  # They take 128 MB.
            draws += next(replies).draws.count
            if draws > 2000 and answers:
                sizes.append(resident_bytes(keeper.process.pid))
            if len(sizes) == 1:
                draws = 2000
        assert sizes[-1] - sizes[0] < 40e6

        replies.cancel()
        descriptors = tmp_path.joinpath(f"/proc/{keeper.process.pid}/fd")
        for _ in range(1000):
            if not any("gradport-draws" in str(each.resolve()) for each in descriptors.iterdir()):
                break
            time.sleep(0.01)
        else:
            pytest.fail("the server still holds the file of draws")


def hard_draws(chains, length):
    """Slow, antithetic, unequal in location or in spread, heavy-tailed, and full of ties."""
    noise = np.random.default_rng(length).normal(size=(chains, length, 7))
    chain = np.arange(chains)[:, None]
    slow, antithetic, *others = (
        signal.lfilter([1], [1, -memory], noise[..., k])
        for k, memory in enumerate([0.995, -0.8, 0.5, 0, 0.3, 0.7, 0.7])
    )
    shifted, spread, heavy, tied, rare = others
    columns = [shifted + chain, spread * (1 + chain), np.tan(heavy), np.round(tied), rare > 1]
    return np.stack([slow, antithetic, *columns], axis=-1)


@pytest.mark.slow
@pytest.mark.parametrize("shape", [(4, 1000), (3, 501), (2, 12), (2, 4), (1, 3000), (64, 25)])
def test_the_diagnostics_agree_with_arviz(wire, shape):
    import arviz

    draws = hard_draws(*shape)
    summary = summarize(wire, draws, energy=draws[..., 0])
    (found,) = summary.variables
    assert_allclose(summary.e_bfmi, np.ravel(arviz.bfmi(draws[..., 0])), rtol=1e-10)
    quantiles = np.quantile(draws, summary.probabilities, axis=(0, 1))
    assert_allclose([read(each) for each in found.quantiles], quantiles, atol=1e-12)
    assert_allclose(read(found.sd), draws.std(axis=(0, 1), ddof=1), rtol=1e-10)
    for k, x in enumerate(np.moveaxis(draws, -1, 0)):
        if x.min() == x.max():
            assert np.isnan(read(found.r_hat)[k])
            continue
        theirs = {
            "ess_bulk": arviz.ess(x, method="bulk"),
            "ess_tail": arviz.ess(x, method="tail", prob=(0.05, 0.95)),
            "mcse": arviz.mcse(x, method="mean"),
        }
        if len(x) > 1:  # ArviZ does not split a lone chain.
            theirs["r_hat"] = arviz.rhat(x, method="rank")
        for field, value in theirs.items():
            assert read(getattr(found, field))[k] == pytest.approx(value, rel=1e-8), (field, k)


def test_the_diagnostics_of_a_known_process(wire):
    noise = np.random.default_rng(0).normal(size=(4, 50_000))
    draws = np.stack([signal.lfilter([1], [1, -a], noise) for a in (0, 0.5, 0.98)], axis=-1)
    (found,) = summarize(wire, draws).variables
    assert_allclose(read(found.ess_bulk), 200_000 * np.array([1, 1 / 3, 1 / 99]), rtol=0.15)
    assert_allclose(read(found.mcse), np.array([1, 2, 50]) / np.sqrt(200_000), rtol=0.1)
    assert np.all(read(found.r_hat) < 1.005)
    # Only the folded draws show a chain of another spread.
    assert read(summarize(wire, noise * [[1], [1], [1], [3]]).variables[0].r_hat) > 1.1


@pytest.mark.parametrize("unit", [1e-300, 1e300])
def test_the_summary_does_not_depend_on_the_unit(wire, unit):
    draws = np.random.default_rng(0).normal(size=(2, 50))
    plain, scaled = (summarize(wire, each).variables[0] for each in (draws, unit * draws))
    assert_allclose(read(scaled.sd) / unit, read(plain.sd), rtol=1e-12)
    assert_allclose(read(scaled.mcse) / unit, read(plain.mcse), rtol=1e-12)


@pytest.mark.parametrize("length", [0, 1, 3])
def test_too_few_draws_have_no_diagnostics(wire, length):
    summary = summarize(wire, np.arange(2.0 * length).reshape(2, length))
    assert np.isnan(read(summary.variables[0].r_hat))
    assert_array_equal(read(summary.variables[0].mean), length - 0.5 if length else np.nan)
    assert ["too few draws" in warning for warning in summary.warnings] == [True]

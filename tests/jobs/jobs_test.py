"""What jobs compute, and the calls that manage them."""

import threading

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import gradport
from jobs.keeper import DATA, TEXT, X, await_progress, points

LONG = {"points": points(400_000), "chunk_size": 16}


def test_points_give_values_and_gradients(keeper):
    flat = points(37)
    flat[5, 1] = np.inf
    job = keeper.model.submit_points(flat, jacobian=True, chunk_size=16)
    results = job.wait()
    assert (results["values"][5], *results["gradients"][5]) == (-np.inf, 0, 0)

    mu, log_s = np.delete(flat, 5, axis=0).T[:, :, None]
    z = (X - mu) / np.exp(log_s)
    values = stats.norm.logpdf(X, mu, np.exp(log_s)).sum(1) + log_s[:, 0]
    gradients = [(z / np.exp(log_s)).sum(1), (z * z - 1).sum(1) + 1]
    assert_allclose(np.delete(results["values"], 5), values, rtol=1e-12)
    assert_allclose(np.delete(results["gradients"], 5, axis=0).T, gradients, rtol=1e-12)
    (span,) = job.status()["spans"]
    assert (span["items"], span["device"]) == (37, keeper.model.device)


def test_a_bad_start_spoils_only_its_own_fit(keeper):
    job = keeper.model.submit_fits(starts=[[0.0, 0], [1e200, -700], [9, 2], [1, -800], [np.nan, 0]])
    results = job.wait()
    assert results["outcomes"].tolist() == [1, 6, 1, 6, 6]
    assert job.status()["failed_items"] == 3
    assert job.status()["first_failure"].startswith("item 1: the model fails at the start")
    assert_allclose(results["estimates"][[0, 2]], [[X.mean(), X.std()]] * 2, rtol=1e-9)
    assert_allclose(results["std_errors"][0, 0], X.std() / np.sqrt(len(X)), rtol=1e-8)
    assert np.isnan(results["estimates"][1]).all()


@pytest.mark.slow
def test_random_starts_find_both_modes(keeper):
    model = keeper.gp.compile("param a; target += -(a * a - 1)**2")
    found = model.submit_fits(random_starts=12).wait()["estimates"]
    assert set(found.round(9).ravel()) == {-1, 1}


def test_bootstraps_follow_their_seed_and_spread_as_theory_says(keeper):
    def means(count, seed):
        job = keeper.model.submit_fits(bootstraps=count, weights="w", seed=seed)
        return job.wait()["estimates"][:, 0]

    draws = means(60, seed=1)
    assert draws.std() == pytest.approx(X.std() / np.sqrt(len(X)), rel=0.3)
    assert_array_equal(means(3, seed=1), draws[:3])
    assert not np.isin(means(3, seed=2), draws).any()


def test_folds_leave_each_row_out_once(keeper):
    x = np.resize(X, 40)
    model = keeper.gp.compile(TEXT, {"x": x, "w": np.ones(40)})
    results = model.submit_fits(folds=40, weights="w").wait()
    mu, s = results["estimates"].T
    left_out = x.sum() - 39 * mu
    assert_allclose(np.sort(left_out), np.sort(x), atol=1e-7)
    assert_allclose(results["held_out"], stats.norm.logpdf(left_out, mu, s), atol=1e-7)


def test_a_request_id_makes_one_job_even_after_a_restart(keeper):
    first = keeper.model.submit_points(points(16), request_id="'; DROP TABLE jobs; --")
    keeper.restart()
    assert (
        keeper.model.submit_points(points(16), request_id="'; DROP TABLE jobs; --").id == first.id
    )
    with pytest.raises(gradport.InvalidArgument, match="other inputs"):
        keeper.model.submit_points(points(16, seed=1), request_id="'; DROP TABLE jobs; --")
    assert len(list(keeper.gp.jobs())) == 1


def test_listing_goes_by_pages_and_deleting_frees_only_a_jobs_own(keeper):
    jobs = [keeper.model.submit_points(points(16, seed)) for seed in range(5)]
    assert [job["id"] for job in keeper.gp.jobs(page_size=2)] == [job.id for job in jobs]
    assert len(keeper.files("arrays")) == 5 + len(DATA)
    for job in jobs[:-1]:
        job.delete()
    assert (len(keeper.files("arrays")), len(keeper.files("results"))) == (1 + len(DATA), 1)
    assert jobs[-1].wait()["values"].shape == (16,)
    jobs[-1].delete()
    assert keeper.files("arrays") == []
    with pytest.raises(gradport.NotFound):
        jobs[0].status()


def test_a_cancelled_job_keeps_its_rows_and_the_next_one_runs(keeper):
    job = keeper.model.submit_points(**LONG)
    after = keeper.model.submit_points(LONG["points"][:16])
    await_progress(job)
    assert job.cancel()["state"] == "cancelled"
    assert_array_equal(job.fetch()["values"][:16], after.wait()["values"])
    with pytest.raises(gradport.JobFailed, match="cancelled"):
        job.wait()


def test_calls_are_answered_while_a_job_runs_and_it_still_goes_on(keeper):
    expected = keeper.model.value(np.zeros(2))
    job = keeper.model.submit_points(**LONG)
    progress = threading.Thread(target=await_progress, args=(job, await_progress(job)))
    progress.start()
    while progress.is_alive():
        assert keeper.model.value(np.zeros(2)) == expected
    assert job.status()["state"] == "running"


def test_the_quota_refuses_a_job_and_keeps_nothing_of_it(keeper):
    keeper.restart("--job-quota", "100kB")
    for count in 10_000, 3000:  # Too many points; then too many results.
        with pytest.raises(gradport.ResourceExhausted, match="--job-quota"):
            keeper.model.submit_points(points(count))
        assert keeper.files("arrays") == keeper.files("results") == []
    assert keeper.model.submit_points(points(16)).wait()


@pytest.mark.parametrize(
    ("submit", "message"),
    [
        (lambda model: model.submit_points(np.zeros((4, 3))), "2 columns"),
        (lambda model: model.submit_points(np.zeros((0, 2))), "real matrix"),
        (lambda model: model.submit_points(points(4), chunk_size=1 << 40), "chunk_size"),
        (lambda model: model.submit_fits(bootstraps=3), "name of the weights"),
        (lambda model: model.submit_fits(bootstraps=3, weights="v"), "no data `v`"),
        (lambda model: model.submit_fits(folds=1, weights="w"), "from 2 to 2003"),
        (lambda model: model.submit_fits(random_starts=0), "from 1 to"),
        (lambda model: model.submit_fits(max_hessian_size=9999), "max_hessian_size"),
        (lambda model: model.submit_fits({"s": -1.0}), "at least 0"),
    ],
)
def test_a_wrong_job_is_refused_at_once(keeper, submit, message):
    with pytest.raises(gradport.InvalidArgument, match=message):
        submit(keeper.model)
    assert keeper.files("arrays") == []


def test_weights_that_the_target_ignores_are_refused(keeper):
    model = keeper.gp.compile("data x, w; param mu; x ~ normal(mu, 1); output o = w", DATA)
    with pytest.raises(gradport.InvalidArgument, match="does not use `w`"):
        model.submit_fits(bootstraps=3, weights="w")


def test_a_server_without_a_state_folder_says_so(gp):
    with pytest.raises(gradport.Error, match="--state-dir"):
        next(gp.jobs())

"""For five of the examples, a seeded table and the target in NumPy."""

import numpy as np
from scipy import special, stats


def codes(ids):
    return np.unique(ids, return_inverse=True)[1]


def abundance_table(sites=150, visits=4):
    rng = np.random.default_rng(1)
    forest = rng.random(sites).round(2)
    wind = rng.gamma(4, 0.75, (sites, visits)).round(1)
    animals = rng.poisson(np.exp(0.5 + 1.2 * forest))
    count = rng.binomial(animals[:, None], special.expit(1 - 0.4 * wind)).astype(float)
    missed = rng.random((sites, visits)) < 0.15
    count[missed] = wind[missed] = np.nan
    return {
        "site": np.repeat([f"S{i + 1}" for i in range(sites)], visits),
        "visit": np.tile(np.arange(1, visits + 1), sites),
        "forest": np.repeat(forest, visits),
        "wind": wind.ravel(),
        "count": count.ravel(),
    }


def abundance_target(table, abundance, forest_effect, detection, wind_effect):
    animals, total = np.arange(51), 0.0
    for site in np.unique(table["site"]):
        rows = table["site"] == site
        mean = np.exp(abundance + forest_effect * table["forest"][rows][0])
        mass = stats.poisson.pmf(animals, mean)
        rows &= ~np.isnan(table["count"])
        p = special.expit(detection + wind_effect * table["wind"][rows])
        total += np.log(mass @ stats.binom.pmf(table["count"][rows], animals[:, None], p).prod(1))
    return total


def oral_dose_table(subjects=12):
    rng = np.random.default_rng(2)
    subject = np.repeat(np.arange(subjects), 11)
    time = np.tile([0, 0.25, 0.5, 1, 2, 3.5, 5, 7, 9, 12, 24], subjects)
    dose = rng.uniform(3, 6, subjects).round(2)[subject]
    ka, cl = rng.lognormal([0.5, -3.2], [0.6, 0.17], (subjects, 2))[subject].T
    conc = rng.normal(concentration(dose, time, 0.085, ka, cl), 0.7).round(2)
    return {"Subject": subject + 1, "Dose": dose, "Time": time, "conc": conc}


def concentration(dose, time, ke, ka, cl):
    return dose * ke * ka / (cl * (ka - ke)) * (np.exp(-ke * time) - np.exp(-ka * time))


def oral_dose_marginal(table, z, log_ke, log_ka, log_cl, omega_ka, omega_cl, sigma):
    """Laplace's approximation about `z`, and the target's slopes there, by differences."""
    subject = table["Subject"] - 1

    def each_subject(step):
        own = np.add(z, 1e-4 * np.asarray(step))
        ka, cl = np.exp([log_ka, log_cl] + own * [omega_ka, omega_cl])[subject].T
        mean = concentration(table["Dose"], table["Time"], np.exp(log_ke), ka, cl)
        rows = stats.norm.logpdf(table["conc"], mean, sigma)
        return np.bincount(subject, rows) + stats.norm.logpdf(own).sum(axis=1)

    def slope(along, at=0):
        return (each_subject(at + along) - each_subject(at - along)) / 2e-4

    units = np.eye(2)
    hessians = np.array([[slope(a, b) - slope(a, -b) for a in units] for b in units]).T / 2e-4
    volumes = np.log(2 * np.pi) - np.linalg.slogdet(-hessians)[1] / 2
    return np.sum(each_subject(0) + volumes), np.array([slope(unit) for unit in units])


def ratings_table(users=60, items=40, rows=1200):
    rng = np.random.default_rng(3)
    user, item = np.divmod(rng.choice(users * items, rows, replace=False), items)
    taste = rng.normal(0, 0.7, (users, 2))[user] * rng.normal(0, 0.7, (items, 2))[item]
    mean = 3.4 + rng.normal(0, 0.3, users)[user] + rng.normal(0, 0.4, items)[item] + taste.sum(1)
    return {
        "user": (100_000 + rng.choice(900_000, users, replace=False))[user],
        "item": np.array([f"tt{i:07}" for i in rng.choice(10**7, items, replace=False)])[item],
        "rating": np.clip(np.round(2 * rng.normal(mean, 0.5)) / 2, 0.5, 5),
    }


def ratings_target(table, mu, sigma, user_bias, item_bias, U, V):
    expected = mu + user_bias[:, None] + item_bias + U @ np.tril(V).T
    rated = expected[codes(table["user"]), codes(table["item"])]
    return (
        stats.norm.logpdf(table["rating"], rated, sigma).sum()
        + stats.norm.logpdf(np.r_[user_bias, item_bias], 0, 0.5).sum()
        + stats.norm.logpdf(np.r_[U, V]).sum()
    )


def nested_logit_table(trips=600):
    rng = np.random.default_rng(4)
    modes = np.array(["air", "bus", "car", "carpool", "train"])
    nests = np.array(["public", "public", "private", "private", "public"])
    rows = []
    for trip in range(trips):
        offered = np.sort(rng.choice(5, rng.integers(2, 6), replace=False))
        cost = rng.uniform(20, 120, len(offered)).round(2)
        time = rng.integers(60, 300, len(offered))
        utility = np.array([0, -0.6, 0.5, -0.4, 0.2])[offered] - 0.02 * cost - 0.008 * time
        chosen = rng.multinomial(1, np.exp(log_shares(utility, nests[offered], 0.6)))
        rows += zip(
            [1001 + 3 * trip] * 5, modes[offered], nests[offered], cost, time, chosen, strict=False
        )
    names = ["trip", "mode", "nest", "cost", "time", "chosen"]
    return {
        name: np.array(column) for name, column in zip(names, zip(*rows, strict=True), strict=True)
    }


def log_shares(utility, nest, scale):
    """One choice set's log probabilities, from McFadden's generating function."""
    weight, nest = np.exp(utility / scale), codes(nest)
    total = np.bincount(nest, weight)
    return np.log(weight * total[nest] ** (scale - 1) / np.sum(total**scale))


def nested_logit_target(table, constant, per_cost, per_time, **keywords):
    utility = np.r_[0, constant][codes(table["mode"])]
    utility = utility + per_cost * table["cost"] + per_time * table["time"]
    sets = (table["trip"] == trip for trip in np.unique(table["trip"]))
    return sum(
        table["chosen"][rows] @ log_shares(utility[rows], table["nest"][rows], keywords["lambda"])
        for rows in sets
    )


def network_table(rows=500):
    rng = np.random.default_rng(5)
    x1, x2, x3 = rng.uniform(-2, 2, (3, rows)).round(3)
    y = rng.normal(np.sin(1.5 * x1) + 0.5 * x2 * x3, 0.3).round(3)
    return {"x1": x1, "x2": x2, "x3": x3, "y": y}


def network_target(table, W, b, w, alpha, sigma):
    fitted = alpha + np.tanh(np.c_[table["x1"], table["x2"], table["x3"]] @ W + b) @ w
    prior = stats.norm.logpdf(np.r_[W.ravel(), b, w]).sum()
    return prior + stats.norm.logpdf(table["y"], fitted, sigma).sum()

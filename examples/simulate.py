"""Writes every table here but anes96.csv. All are simulated: no animal or patient was observed."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.linalg import expm

rng = np.random.default_rng(1)


def tracks() -> pd.DataFrame:
    """Each animal rests or travels, and keeps to either with probability 0.9 and 0.8."""
    rows = []
    for animal, fixes in zip("ABCDEF", rng.integers(60, 140, 6), strict=True):
        travels = rng.random() < 0.5
        for _ in range(fixes):
            step = rng.gamma(3, 2 / 3) if travels else rng.gamma(1.5, 0.2 / 1.5)
            rows.append((animal, step, rng.vonmises(0, 4 if travels else 0.3)))
            travels = rng.random() < (0.8 if travels else 0.1)
    return pd.DataFrame(rows, columns=["animal", "step", "turn"])


def doses() -> pd.DataFrame:
    """Four doses of 100, with ka = 1.2, a typical clearance of 3 and volume of 30."""
    events = [(time, 100) for time in (0, 12, 24, 36)]
    events += [(time, 0) for time in (0.5, 2, 6, 11.5, 23.5, 37, 40, 48)]
    rows = []
    for subject in range(1, 31):
        clearance, volume = [3, 30] * np.exp(rng.normal(0, [0.3, 0.2]))
        rates = np.array([[-1.2, 0], [1.2, -clearance / volume]])
        amount, before = np.zeros(2), 0.0
        for time, dose in sorted(events):
            amount, before = expm(rates * (time - before)) @ amount + [dose, 0], time
            conc = np.nan if dose else amount[1] / volume * np.exp(rng.normal(0, 0.1))
            rows.append((subject, time, dose, conc))
    return pd.DataFrame(rows, columns=["subject", "time", "dose", "conc"])


def clinics() -> pd.DataFrame:
    """Patients' visits and admissions. The clinics' effects have a standard deviation of 0.4."""
    size = 600
    clinic = np.sort(rng.integers(0, 20, size))
    table = pd.DataFrame({"clinic": [chr(ord("A") + code) for code in clinic]})
    table["region"] = rng.choice(["north", "south", "west"], size)
    table["sex"] = rng.choice(["F", "M"], size)
    table["age"] = rng.integers(20, 81, size)
    table["income"] = rng.lognormal(3.7, 0.4, size).round(1)
    table["years"] = rng.integers(1, 5, size)
    risk = 0.02 * (table["age"] - 50) + 0.3 * (table["region"] == "west")
    risk += rng.normal(0, 0.4, 20)[clinic]
    table["visits"] = rng.poisson(table["years"] * np.exp(0.5 + risk))
    table["admitted"] = rng.binomial(1, 1 / (1 + np.exp(1 - 2 * risk)))
    return table


def new_patients() -> pd.DataFrame:
    """Rows to predict from a model of the clinics."""
    rows = [("A", "north", "F", 30, 45.0, 1), ("B", "west", "M", 70, 32.5, 1)]
    return pd.DataFrame(rows, columns=["clinic", "region", "sex", "age", "income", "years"])


def drift() -> pd.DataFrame:
    """Random walks whose steps have a variance of 0.25, measured with errors of variance 1."""
    level = rng.normal(0, 3, (8, 1)) + rng.normal(0, 0.5, (8, 40)).cumsum(axis=1)
    subject = np.repeat(np.arange(1, 9), 40)
    return pd.DataFrame({"subject": subject, "y": rng.normal(level, 1).ravel()})


for table in tracks, doses, clinics, new_patients, drift:
    path = Path(__file__).with_name(f"{table.__name__}.csv")
    table().to_csv(path, index=False, float_format="%.4g")

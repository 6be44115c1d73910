"""Writes tracks.csv and doses.csv. Both are simulated: no animal or patient was observed."""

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


for table in tracks, doses:
    path = Path(__file__).with_name(f"{table.__name__}.csv")
    table().to_csv(path, index=False, float_format="%.4g")

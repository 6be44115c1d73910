"""Draws the speed-ups in a benchmark's JSON: python -m bench.chart RESULTS PICTURE"""

import json
import sys
from pathlib import Path

import matplotlib.pyplot as plt

from bench import report

if __name__ == "__main__":
    record = json.loads(Path(sys.argv[1]).read_text())
    speedups = report.speedups(record["workloads"])
    figure, axes = plt.subplots(figsize=(7, 1 + 0.25 * len(speedups)), layout="constrained")
    colours = ["tab:blue" if speedup >= 1 else "tab:gray" for speedup in speedups.values()]
    axes.bar_label(axes.barh(list(speedups), speedups.values(), color=colours), fmt=" %.2f")
    axes.axvline(1, color="black", linewidth=0.8, zorder=0)
    axes.invert_yaxis()
    axes.margins(x=0.08)
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_xlabel(f"The fastest peer's time over gradport's, on an {record['device']['name']}")
    axes.set_title(report.overall(record["workloads"]), fontsize="medium")
    figure.savefig(sys.argv[2], dpi=110)

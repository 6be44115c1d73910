"""Prints the table of docs/accuracy.md from reports of accuracy_test.py, one for each device."""

import sys
from xml.etree import ElementTree


def errors(report):
    found = ElementTree.parse(report).iter("property")
    return {entry.get("name"): map(float, entry.get("value").split()) for entry in found}


def cell(error, tolerance):
    text = "0" if error == 0 else f"{error:.0e}".replace("e-0", "e-")
    return f"**{text}**" if error > tolerance else text


if __name__ == "__main__":
    reports = [errors(path) for path in sys.argv[1:]]
    print("| Function | Value | First | Second |\n|---|---|---|---|")
    for name in sorted(reports[0], key=str.lower):
        worst = map(max, zip(*(report[name] for report in reports), strict=True))
        print(f"| `{name}` | {' | '.join(map(cell, worst, (1e-12, 1e-10, 1e-10)))} |")

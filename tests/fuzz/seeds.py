"""Writes what the fuzzers start from in the given folder: sample inputs, and lists of words."""

import json
import random
import re
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

MODELS = [
    "sum(softplus(X @ b))",
    "sum(cholesky(S @ S.T)[1:, ::-1] * b[None, :], axis=0, keepdims=True)",
    "data x, g; param m[levels(g)], s <lower=0>; x ~ normal(m[factor(g)], s); output r = x - m[g]",
    "def f(u, v) = where((u > 0) & ~M, u ** 2, v // 3); sum(cumsum(f(x, g)))",
    "param p[3] <simplex>, L[2, 2] <cholesky_corr>; target += log(p) + L[0, ...][1]",
    "sum(abs(C * conj(C))) + max(E) + sum(T.T @ T.T.T) * [1, 2e3, -inf][0]  # é",
]
# formula_fuzzer.cc has the columns, and tells what the later lines are.
FORMULAS = [
    "y ~ (x + a + e)^2 - a:e + X/factor(k) + offset(log(x)) + (x | a/k)\npoisson",
    "y ~ 0 + poly(x, 2):a + bs(y, df = 4) + ns(x, knots = quantile(x, 0.5)) + (a || k:e)",
    "cbind(y, k) ~ I(a == 'p' | !k %in% 1:2) + scale(link) + .\nbinomial\nprobit\nx\n~ 1",
    "x ~ relevel(`b \\`\\n`, 'q') * cut(y, 3) + interaction(a, e)\nbeta\n\n\n~ k\n~ a",
    "factor(k, levels = c(3, 1, 2)) ~ ifelse(e, x %% 2, round(y/mean(y), 1))\nordinal",
    "Surv(y, e) ~ x %in% a + strata(k, e)",
]
FILES = {
    "table": 'x,y,z\n1,a,2.5\n-3e2,"b",NA\n',
    "semicolons": "\ufeffx;y\r\n1,5;a\r\n2;b\r\n",
    "arrays": '{"x": [[1, 2.5], ["inf", null]], "y": [{"re": 1, "im": 2}], "age": [true]}',
    "fit": '{"converged": true, "estimate": {"beta": [1.0]}, "labels": {"y": ["a"]}, '
    '"columns": {"X": ["x"]}, "fitted": {"param beta": [1]}}',
    "tokens": "ann 0123456789abcdef # note\n",
}


# exercise.cc gives each name a type by its first letter.
NAMES = "XSTabxECMkoLlg"
ARGUMENTS = [*NAMES, *(f"{name}_" for name in NAMES), "0", "1", "-1", "3", "0.5", "[1, 0]", "[]"]
USES = ["sum({})", "{}", "sum(({})[k])", "sum(where(M[0], {}, 0))", "max(exp({}) * a)"]


def calls(manual: str, each: int) -> Iterator[str]:
    """Every function on arguments of any kind, which mutation would take long to find."""
    chance = random.Random(1)
    for function, parameters in re.findall(r"^\| `(\w+)\((.*?)\)`", manual, re.MULTILINE):
        for _ in range(each):
            arguments, by_name = [], False
            for parameter in parameters.split(", "):
                by_name |= parameter.endswith("?") or parameter == "*"
                if parameter != "*" and (not parameter.endswith("?") or chance.random() < 0.4):
                    name = f"{parameter.rstrip('?')}=" if by_name else ""
                    arguments.append(name + chance.choice(ARGUMENTS))
            text = chance.choice(USES).format(f"{function}({', '.join(arguments)})")
            data = sorted(set(re.findall(r"\b\w_\b", text)))
            yield "".join(f"data {name}; " for name in data) + text


def main(folder: Path) -> None:
    for name in "files", "formula", "graph", "parser":
        (folder / name).mkdir(parents=True, exist_ok=True)
        (folder / f"{name}.dict").write_text('"\\x0a"\n')
    for model in Path("examples").glob("*.gp"):
        shutil.copy(model, folder / "parser")
    manual = "".join(Path(f"docs/{name}.md").read_text() for name in ("functions", "language"))
    for number, text in enumerate([*MODELS, *calls(manual, 20)]):
        (folder / f"parser/{number}").write_text(text)
    for number, text in enumerate(FORMULAS):
        (folder / f"formula/{number}").write_text(text)
    for name, text in FILES.items():
        (folder / "files" / name).write_text(text)
    for dtype in "<f8", ">i2", "?", "<c8", "<f2", "<u8":
        np.save(folder / "files" / dtype[-2:], np.ones((2, 3), dtype, order="F"))

    words = set(re.findall(r"`(\w+[(=]?)", manual, re.ASCII)) | {"(x)", "(X)", "(S)", ", axis="}
    (folder / "parser.dict").write_text("\n".join(map(json.dumps, sorted(words))))
    manual = Path("docs/formulas.md").read_text()
    words = set(re.findall(r"`([\w.]+\(?|%\w*%)", manual, re.ASCII))
    (folder / "formula.dict").write_text("\n".join(map(json.dumps, sorted(words))))


if __name__ == "__main__":
    main(Path(sys.argv[1]))

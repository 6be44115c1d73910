"""The manual's examples run and print what it shows, and its links lead somewhere."""

import os
import re

import numpy as np
import pytest
from numpy.testing import assert_allclose

from examples.pages import PAGES, ROOT, anchors_of, blocks_of, links_of, prose_of
from examples.reader import OUTPUTS, RUNNABLE, Reader, is_followed, shows


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.stem)


def fault_of(block, before, after):
    """Why no test would notice a mistake in the block, or None."""
    match block.mark:
        case None | "numbers vary" if block.language in OUTPUTS:
            ran = before and before[-1].mark is None and before[-1].language in RUNNABLE - {"cpp"}
            return None if ran else "it shows output, but does not follow a block that runs"
        case None | "numbers vary":
            return None if block.language in RUNNABLE else "it is neither run nor marked"
        case "file":
            used = any(block.detail in later.text for later in after if is_followed(later))
            return None if used else "no later block uses its file"
        case "part of":
            whole = "".join((ROOT / block.detail).read_text().split())
            return None if "".join(block.text.split()) in whole else "that file does not have it"
        case "run by":
            return None if (ROOT / block.detail).is_file() else "there is no such test"
        case "not run":
            return None if block.detail else "it gives no reason"
    return "its mark is unknown"


def faults_of(page):
    blocks = blocks_of(page)
    faults = {str(b): fault_of(b, blocks[:i], blocks[i + 1 :]) for i, b in enumerate(blocks)}
    return {place: fault for place, fault in faults.items() if fault}


def leads_somewhere(folder, link):
    path, _, anchor = link.partition("#")
    return (folder / path).exists() and (not anchor or anchor in anchors_of(folder / path))


@each(PAGES)
def test_every_block_is_run_or_marked(page):
    assert faults_of(page) == {}
    assert not re.search(r"^ *(```\S*|~~~.*)$", prose_of(page), re.M), "a block was not understood"


def test_blocks_that_nothing_would_check_are_found(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "```\nparam a\n```\n"
        "```text\n1\n```\n"
        "<!-- file: a.gp -->\n```\nparam a\n```\n"
        "<!-- part of: examples/vote.gp -->\n```\nparam a, b\n```\n"
        "<!-- run by: tests/absent_test.py -->\n```sh\ntrue\n```\n"
        "<!-- not run -->\n```sh\ntrue\n```\n"
        "<!-- skip: why -->\n```sh\ntrue\n```\n"
    )
    assert len(faults_of(page)) == 7


def test_output_is_compared_by_its_words_and_numbers():
    assert shows("a 1.000\n...\nz", "a   0.99999 b c z")
    assert not shows("a 1.00", "a 1.01")
    assert not shows("a", "a b")
    assert not shows("x ... b", "a b")
    assert shows("a 1.00", "a 7", numbers_vary=True)
    assert not shows("a 1.00", "b 7", numbers_vary=True)


@each(PAGES)
def test_links_lead_somewhere(page):
    links = [page.name + link if link.startswith("#") else link for link in links_of(page)]
    assert [link for link in links if not leads_somewhere(page.parent, link)] == []


def test_the_index_lists_every_page():
    listed = {ROOT / link for link in links_of(ROOT / "README.md")}
    assert set(PAGES) - listed == {ROOT / "README.md"}


def check_readme(names):
    assert names["value"] == pytest.approx(-944 * np.log(2))
    assert names["grad"][0] == pytest.approx(393 - 944 / 2)


def check_python(names):
    assert_allclose(names["grad"], names["X"].T @ (names["y"] - 0.5))
    assert_allclose(names["slope"]["b"], names["grad"])
    assert names["fit"].estimate["beta"] == pytest.approx([1.0, -2.0, 0.5], abs=0.3)
    assert names["found"].mean["beta"] == pytest.approx(names["fit"].estimate["beta"], abs=0.05)
    assert names["forward"].value.shape == (1000,)


def check_tutorial(names):
    import arviz
    import statsmodels.api as sm

    table, fit = names["table"], names["fit"]
    expected = sm.Logit(table["vote"], sm.add_constant(table[names["columns"]])).fit(disp=False)
    assert_allclose(np.hstack(list(fit.estimate.values())), expected.params, rtol=1e-6)
    assert_allclose(np.sqrt(np.diag(fit.covariance)), expected.bse, rtol=1e-6)
    assert str(fit).split("\n", 1)[1] in (ROOT / "docs/tutorial.md").read_text()
    predicted = expected.predict(sm.add_constant(names["people"], has_constant="add"))
    assert_allclose(names["predicted"].outputs["probability"], predicted, rtol=1e-6)

    assert arviz.rhat(names["trace"]).to_array().max() < 1.05
    assert names["found"].warnings == []
    assert names["found"].mean["slope"] == pytest.approx(0.57, abs=0.02)
    poorest = (names["fifth"] == 0).to_numpy()
    shares = names["replicates"][:, poorest].mean(axis=1)
    assert np.mean(shares > table["vote"][poorest].mean()) > 0.95
    for plot in ("tutorial.png", "tutorial_check.png"):
        with open(plot, "rb") as image:
            assert image.read(4) == b"\x89PNG"


def check_loops(names):
    series = names["pd"].read_csv("examples/drift.csv").groupby("subject")["y"]
    expected = [np.polyval(0.4 * y.to_numpy(), 0.6) for _, y in series]
    assert_allclose(names["latest"], expected)


def check_translations(names):
    """Runs the table's third column: each piece of code is Python, or else part of a model."""
    lines = prose_of(ROOT / "docs/coming-from.md").splitlines()
    rows = [re.split(r"(?<!\\)\|", line)[1:-1] for line in lines]
    cells = [row[2] for row in rows if len(row) == 4]
    codes = [code.replace("\\|", "|") for cell in cells for code in re.findall("`(.*?)`", cell)]
    assert len(codes) > 40
    data = {"x": [0.5, 2.0, 3.0], "y": [1.0, 0.5, 2.0], "g": [7, 9, 7]}
    with names["gp"] as gp:
        for code in codes:
            if re.match(r"(\w+ = )?(gp|model|mixed|marginal|fit|found)\.", code):
                exec(code, names)
                continue
            declared = "" if code.startswith("data ") else "data x, y, g"
            model = gp.compile(f"{declared}\nparam a\na ~ std_normal()\n{code}", data)
            value, gradient = model.value_and_grad(np.full(model.ndim, 0.3))
            assert np.isfinite([value, *gradient]).all(), code
    assert names["fit"].converged


# What these pages claim outside their blocks, checked with the variables that their Python leaves.
CLAIMS = {
    "README": check_readme,
    "coming-from": check_translations,
    "loops": check_loops,
    "python": check_python,
    "tutorial": check_tutorial,
}


@pytest.mark.slow
@each([page for page in PAGES if any(map(is_followed, blocks_of(page)))])
def test_a_reader_can_follow(page, tmp_path, monkeypatch, request):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{ROOT}/.venv/grpcurl/bin")
    monkeypatch.setenv("MPLBACKEND", "Agg")
    with Reader(lambda: request.getfixturevalue("installed")) as reader:
        reader.follow(page)
        if page.stem in CLAIMS:
            CLAIMS[page.stem](reader.names)

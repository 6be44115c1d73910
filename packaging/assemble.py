"""Packs the programs of build.sh with their libraries, as a wheel and as a tarball.

Both have the same tree, which pip lays over the environment. So the programs need no wrapper, and
the server finds the environment's OpenCL drivers above its own folder.
"""

import json
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PLATFORM = "manylinux_2_28_x86_64"
NEWEST_GLIBC = 28
PROGRAMS = ["gradport", "gradport-server"]
# pip install --target drops a folder lib/.
LIBRARIES = "libexec/gradport"
# Only glibc is the machine's own. The C++ runtime here is newer than any that a driver needs.
GLIBC = re.compile(r"lib(c|m|dl|rt|pthread|resolv|util)\.so")


def run(*command: str | Path, cwd: Path | None = None) -> str:
    return subprocess.check_output(command, text=True, cwd=cwd)


def libraries_of(programs: list[Path]) -> dict[str, Path]:
    """By the names under which they are loaded."""
    listed = run("ldd", *programs)
    if lost := re.findall(r"(\S+) => not found", listed):
        sys.exit(f"the programs do not find {lost}")
    found = re.findall(r"(\S+) => (/\S+)", listed)
    return {name: Path(path).resolve() for name, path in found if not GLIBC.match(name)}


def place(source: Path, target: Path, search: str, libraries: dict[str, Path]) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    run("x86_64-conda-linux-gnu-strip", "--strip-unneeded", "-o", target, source)
    target.chmod(0o755)
    # Unlike a RUNPATH, this comes before the LD_LIBRARY_PATH of a cluster's modules.
    run("patchelf", "--force-rpath", "--set-rpath", search, target)
    # SQLiteCpp names SQLite by its whole path.
    names = {library: name for name, library in libraries.items()}
    for path in filter(
        Path.is_absolute, map(Path, run("patchelf", "--print-needed", target).splitlines())
    ):
        run("patchelf", "--replace-needed", path, names[path.resolve()], target)
    needed = run("x86_64-conda-linux-gnu-readelf", "--version-info", target)
    if max(map(int, re.findall(r"GLIBC_2\.(\d+)", needed)), default=0) > NEWEST_GLIBC:
        sys.exit(f"{source} needs a newer glibc than 2.{NEWEST_GLIBC}")


def hide_build_folder(file: Path, work: Path) -> None:
    """OpenSSL and gRPC look for settings under their prefix, which elsewhere anyone might own."""
    prefix = bytes(work / "toolchain")
    file.write_bytes(file.read_bytes().replace(prefix, b"/usr".ljust(len(prefix), b"/")))


def copy_licences(work: Path, libraries: set[Path], folder: Path) -> None:
    """Of the libraries, and of those that are only headers."""
    headers = {"clhpp", "cli11", "eigen", "nlohmann_json", "utfcpp"}
    toolchain = work / "toolchain"
    for record in toolchain.glob("conda-meta/*.json"):
        package = json.loads(record.read_text())
        files = {toolchain / file for file in package["files"]}
        if package["name"] not in headers and not files & libraries:
            continue
        target = folder / package["name"]
        target.mkdir(parents=True)
        origin = f"{package['name']} {package['version']}\n{package['license']}\n{package['url']}\n"
        (target / "ORIGIN").write_text(origin)
        if (texts := Path(package["extracted_package_dir"]) / "info/licenses").is_dir():
            shutil.copytree(texts, target, dirs_exist_ok=True)
    (arrow,) = work.glob("python/lib/*/site-packages/pyarrow-*.dist-info/licenses")
    shutil.copytree(arrow, folder / "arrow")
    for name in "grpc-proto", "libcsv-dev", "liblbfgspp-dev":
        shutil.copy(f"/usr/share/doc/{name}/copyright", folder / name.removesuffix("-dev"))
    shutil.copy(ROOT / "LICENSE", folder / "gradport")


def lay_out(work: Path, tree: Path) -> None:
    programs = [work / "cmake/bin" / name for name in PROGRAMS]
    libraries = libraries_of(programs)
    for program in programs:
        place(program, tree / "bin" / program.name, f"$ORIGIN/../{LIBRARIES}", libraries)
    for name, library in libraries.items():
        if not library.is_relative_to(work):
            sys.exit(f"{library} is this system's, and not the toolchain's")
        place(library, tree / LIBRARIES / name, "$ORIGIN", libraries)
        hide_build_folder(tree / LIBRARIES / name, work)
    copy_licences(work, set(libraries.values()), tree / "share/gradport/licences")
    for name in "deploy", "docs", "examples", "proto/gradport":
        shutil.copytree(ROOT / name, tree / "share/gradport" / name)
    shutil.copy(ROOT / "README.md", tree / "share/gradport")  # It has the manual's index.


def make_wheel(tree: Path, scratch: Path, out: Path) -> str:
    """Adds the tree to the client's own wheel. Gives its NAME-VERSION."""
    wheel = [sys.executable, "-m", "wheel"]
    run(sys.executable, "-m", "flit_core.wheel", "--outdir", scratch, ROOT / "client/python")
    (client,) = scratch.glob("*.whl")
    release = "-".join(client.name.split("-")[:2])
    run(*wheel, "unpack", "--dest", scratch, client)
    data = scratch / release / f"{release}.data"
    shutil.copytree(tree, data / "data")
    (data / "data/bin").rename(data / "scripts")
    facts = scratch / release / f"{release}.dist-info/WHEEL"
    text = facts.read_text().replace("Root-Is-Purelib: true", "Root-Is-Purelib: false")
    facts.write_text(text.replace("py3-none-any", f"py3-none-{PLATFORM}"))
    run(*wheel, "pack", "--dest-dir", out, scratch / release)
    return release


def main(work: Path, out: Path) -> None:
    out.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        lay_out(work, scratch / "tree")
        release = make_wheel(scratch / "tree", scratch, out)
        name = f"{release}-linux-x86_64"
        (scratch / "tree").rename(scratch / name)
        run("tar", "--owner=0", "--group=0", "-czf", out / f"{name}.tar.gz", name, cwd=scratch)
    for file in sorted(out.glob(f"{release}-*")):
        print(f"{file}  {file.stat().st_size / 2**20:.1f} MiB")


if __name__ == "__main__":
    main(*(Path(argument).resolve() for argument in sys.argv[1:]))

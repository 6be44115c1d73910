"""Only `./dev test package` runs this folder, with the packaged programs and with pyarrow."""

from cli.conftest import cli, report  # noqa: F401

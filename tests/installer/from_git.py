"""`pip install` from a git URL, which compiles memtide. docs/install.md says how to run this."""

from pathlib import Path

from installed import assert_python_package_works, output_of
from support import ENVIRONMENTS, TESTS


def test_the_last_commit_installs_from_its_url(tmp_path):
    # The build's requirements come from the environment beneath, so that no index is needed.
    prefix = tmp_path / "venv"
    output_of(Path(ENVIRONMENTS, "packaging/bin/python"), "-m", "venv", "--system-site-packages", prefix)
    url = f"git+{TESTS.parent.as_uri()}"
    output_of(prefix / "bin/pip", "install", "--no-index", "--no-build-isolation", url, cwd=tmp_path, timeout=3600)
    assert_python_package_works(prefix, tmp_path)

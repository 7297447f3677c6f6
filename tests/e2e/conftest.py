import os
import shutil
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("faults", "imports", "injection")

from faults import Recordings  # noqa: E402
from imports import Importer  # noqa: E402
from support import BUILD, ENVIRONMENTS, MEMTIDE, PYTHON, Capture  # noqa: E402

# Not the sites that the developer has hidden.
os.environ["MEMTIDE_SUPPRESSIONS"] = "/nonexistent/suppressions"

VERSIONS = [f"3.{minor}" for minor in range(9, 16)] if ENVIRONMENTS else []


@pytest.fixture(scope="session", autouse=True)
def keep_files_after_a_failure(request, tmp_path_factory):
    """pytest deletes all but its last three folders, and each module makes one."""
    yield
    folder = tmp_path_factory.getbasetemp()
    for path in filter(Path.is_file, folder.rglob("*")) if request.session.testsfailed else []:
        kept = BUILD / "failed-tests" / path.relative_to(folder.parent)
        kept.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, kept)


@pytest.fixture
def capture(tmp_path):
    return Capture(tmp_path / "run.memtide")


@pytest.fixture
def faults(tmp_path):
    return Recordings(tmp_path)


@pytest.fixture
def importer(tmp_path):
    return Importer(tmp_path)


@pytest.fixture
def public_memtide():
    """A copy that any user can run, beneath a folder that any user can write to."""
    with tempfile.TemporaryDirectory() as name:
        os.chmod(name, 0o777)
        shutil.copytree(BUILD / "lib", Path(name, "lib"))
        Path(name, "bin").mkdir()
        yield Path(shutil.copy(MEMTIDE, Path(name, "bin")))


@pytest.fixture(params=["system", *VERSIONS])
def python(request):
    if request.param == "system":
        return PYTHON
    path = Path(ENVIRONMENTS) / f"python-{request.param}" / "bin" / f"python{request.param}"
    assert path.exists(), "run .ci/environments"
    return path

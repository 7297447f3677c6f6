import os
import subprocess
import sys
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).resolve().parent.parent / "e2e"))
pytest.register_assert_rewrite("installed")

from support import BUILD  # noqa: E402

os.environ["MEMTIDE_SUPPRESSIONS"] = "/nonexistent/suppressions"


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("install") / "an odd präfix" / "1.0+x"
    subprocess.run(["cmake", "--install", BUILD, "--prefix", folder], check=True, capture_output=True)
    return folder

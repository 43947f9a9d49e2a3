import os
import subprocess

import pytest
from live.auditing import KPART
from live.waiting import DEADLINE_S


@pytest.fixture
def shell(tmp_path):
    """Runs a script in the test's folder, with the command and that folder on the PATH."""
    path = os.pathsep.join([str(KPART.parent), str(tmp_path), os.environ["PATH"]])

    def run(script, **variables):
        env = os.environ | {"PATH": path} | variables
        options = {"capture_output": True, "text": True, "timeout": DEADLINE_S}
        return subprocess.run(["bash", "-c", script], cwd=tmp_path, env=env, **options)

    return run

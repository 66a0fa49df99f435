import os
from types import SimpleNamespace

import pytest

from blt_ros import Detector
from blt_ros.cli import main

os.environ.update(RAY_USAGE_STATS_ENABLED="0", HF_HUB_OFFLINE="1", YOLO_OFFLINE="1")
os.environ.update(ORT_DISABLE_TELEMETRY="1", YOLO_AUTOINSTALL="false")


@pytest.fixture(scope="session")
def detector():
    return Detector()


@pytest.fixture
def blt(capsys):
    def run(*arguments):
        code = main([str(each) for each in arguments])
        printed = capsys.readouterr()
        return SimpleNamespace(code=code, out=printed.out, err=printed.err)

    return run

import subprocess
import sys

import cv2
from support import sample_frames


def test_the_demo_names_a_frame_that_cannot_be_seen_and_goes_on(tmp_path):
    (tmp_path / "drive").mkdir()
    for number, frame in enumerate(sample_frames()[:3]):
        picture = cv2.GaussianBlur(frame, (0, 0), 15) if number == 0 else frame
        cv2.imwrite(str(tmp_path / f"drive/{number}.png"), picture)
    command = [sys.executable, "-m", "blt_ros.cli.demo", "drive", "."]
    lines = subprocess.check_output(command, cwd=tmp_path, text=True, timeout=120).splitlines()
    assert "frame    0: the picture is out of focus" in lines
    assert sum(" people " in line for line in lines) == 2

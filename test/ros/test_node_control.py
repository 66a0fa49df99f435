"""Parameters, lifecycle and signals."""

import signal

import pytest
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from rcl_interfaces.srv import DescribeParameters, SetParameters
from rclpy.parameter import Parameter
from support import ROOT, street

WALKER = street()[160:330, 460:560]


@pytest.mark.parametrize(
    ("parameter", "cause"),
    [
        ("min_score:=1.5", "min_score must be 0 to 1"),
        ("min_scor:=0.5", "did you mean min_score"),
        ("cameras:=[a, a]", "cameras takes distinct names"),
        ("second_stage:=/nonexistent.onnx", "no model at /nonexistent.onnx"),
    ],
)
def test_a_bad_parameter_fails_at_the_start_with_its_name(bench, parameter, cause):
    bench.start(parameter)
    assert bench.process.wait(60) == 1
    assert cause in bench.log
    assert "Traceback" not in bench.log


def test_thresholds_change_live_and_models_do_not(bench):
    def change(name, value):
        wanted = [Parameter(name, value=value).to_parameter_msg()]
        return bench.call(SetParameters, "set_parameters", parameters=wanted).results[0]

    bench.start(
        "wheel_base:=2.7", ros_arguments=["--params-file", str(ROOT / "config" / "detector.yaml")]
    )
    bench.listen()
    camera = bench.camera()
    assert bench.ask(camera, bench.image(WALKER)).detections == 1
    (described,) = bench.call(
        DescribeParameters, "describe_parameters", names=["min_score"]
    ).descriptors
    assert (described.floating_point_range[0].to_value, "score" in described.description) == (
        1,
        True,
    )
    assert "min_score" in change("min_score", 7).reason
    assert not change("second_stage", "other.onnx").successful
    assert change("min_score", 1).successful
    assert bench.ask(camera, bench.image(WALKER)).detections == 0


def test_a_lifecycle_manager_can_drive_it(bench):
    def go(*transitions):
        for each in transitions:
            assert bench.call(ChangeState, "change_state", transition=Transition(id=each)).success

    bench.start("autostart:=false")
    assert bench.diagnosis("not active", "lifecycle")[0] == 1
    go(Transition.TRANSITION_CONFIGURE, Transition.TRANSITION_ACTIVATE)
    bench.listen()
    camera = bench.camera()
    assert bench.ask(camera, bench.image(WALKER)).detections == 1
    go(Transition.TRANSITION_DEACTIVATE)
    bench.until(lambda: not camera.get_subscription_count())
    go(
        Transition.TRANSITION_CLEANUP,
        Transition.TRANSITION_CONFIGURE,
        Transition.TRANSITION_ACTIVATE,
    )
    bench.until(camera.get_subscription_count)
    bench.pause(0.5)
    assert bench.ask(camera, bench.image(WALKER)).detections == 1


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_signals_end_it_quietly_in_the_middle_of_a_frame(bench, number):
    bench.start()
    bench.camera().publish(bench.image(street()[:300, :400]))
    bench.pause(0.05)
    bench.process.send_signal(number)
    assert bench.process.wait(30) == 0
    assert "Traceback" not in bench.log

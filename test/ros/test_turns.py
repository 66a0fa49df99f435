import queue
import threading

from blt_ros.ros.turns import Turns


def test_cameras_take_turns_however_often_they_offer():
    served, go_on = queue.Queue(), threading.Semaphore(0)

    def serve(camera, frame):
        served.put((camera, frame))
        go_on.acquire(timeout=30)

    turns = Turns(serve)
    turns.offer("fast", -1)
    order = [served.get(timeout=30)]
    for step in range(6):
        assert [turns.offer("fast", (step, burst)) for burst in range(3)][1:] == [True, True]
        turns.offer("slow", step)
        turns.offer("other", step)
        go_on.release()
        order.append(served.get(timeout=30))
    go_on.release(9)
    turns.stop(30)
    assert order[1:] == [
        ("slow", 0),
        ("other", 1),
        ("fast", (2, 2)),
        ("slow", 3),
        ("other", 4),
        ("fast", (5, 2)),
    ]

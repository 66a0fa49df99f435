import runpy

import cv2
import numpy as np
import pytest
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from sensor_msgs.msg import CameraInfo
from support import (
    ROOT,
    assert_placed_by_size,
    camera_info,
    data_path,
    jpeg_message,
    raw_message,
    street,
    write_bag,
)

from blt_ros.outputs.messages_3d import OUTPUTS
from blt_ros.pipeline.boxes import as_boxes, ious

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def info_message(*given):
    fields = camera_info(*given).items()
    return CameraInfo(**{name: np.asarray(value).tolist() for name, value in fields})


def subscribe(bench, *topics):
    return [bench.subscribe(topic, OUTPUTS[topic].type) for topic in topics]


def answer(bench, heard, timing):
    return bench.until(lambda: [each for each in heard if each.header == timing.header])[0]


def centres(array):
    points = (each.bbox.center.position for each in array.detections)
    return np.array([[point.x, point.y, point.z] for point in points])


def test_positions_reach_every_output_and_a_blind_camera_says_nothing(bench):
    bench.start(ros_arguments=["-r", "image:=cam/image_raw"])
    bench.listen()
    images = bench.camera("cam/image_raw")
    infos = bench.camera("cam/camera_info", CameraInfo, qos_profile_sensor_data)
    infos.publish(info_message())
    bench.until(lambda: not infos.get_subscription_count())  # nobody wants positions yet
    arrays, markers, clouds = subscribe(bench, *OUTPUTS)

    timing = bench.ask(images, bench.image(street()))
    array, boxes = answer(bench, arrays, timing), bench.boxes(timing)
    people = centres(array)
    assert_placed_by_size(people[:, 2], boxes)
    flat = answer(bench, bench.heard["detections"], timing)
    assert [each.id for each in array.detections] == [each.id for each in flat.detections]
    first = array.detections[0]
    assert first.id
    assert first.results[0].hypothesis == flat.detections[0].results[0].hypothesis
    assert first.results[0].pose.pose == first.bbox.center
    assert first.bbox.size.y == pytest.approx(1.69, abs=0.1)
    assert 0.04 < np.sqrt(first.results[0].pose.covariance[14]) / people[0, 2] < 0.12

    cloud = answer(bench, clouds, timing)
    assert [(each.name, each.datatype) for each in cloud.fields] == [(n, 7) for n in "xyz"]
    points = np.frombuffer(cloud.data, "<f4").reshape(len(people), -1, 3)
    assert points.mean(axis=1) == pytest.approx(people, abs=0.01)
    assert np.ptp(points[0], axis=0) == pytest.approx([0.6, 1.5, 0.6], abs=0.2)
    delete, box, caption, *_ = bench.until(lambda: markers)[0].markers
    assert (delete.action, box.pose) == (delete.DELETEALL, first.bbox.center)
    assert caption.text == f"#{first.id} {np.hypot(*people[0, ::2]):.1f} m"

    blind = bench.ask(images, bench.image(np.zeros_like(street())))
    assert blind.status == blind.BLANK
    last = bench.ask(images, bench.image(street()))
    bench.until(lambda: len(markers) > 1 and answer(bench, clouds, last))
    assert [each.header for each in arrays + clouds] == [timing.header, last.header] * 2
    assert [each.markers[0].header for each in markers] == [timing.header, last.header]


def test_the_node_says_why_it_has_no_positions(bench):
    bench.start("quiet_after_s:=60")
    bench.listen()
    images, (arrays,) = bench.camera(), subscribe(bench, "detections_3d")

    def diagnosis(text):
        bench.ask(images, bench.image(street()))
        return bench.diagnosis(text, "positions")[0]

    assert diagnosis(f"nothing has come on {bench.namespace}/camera_info") == 2
    infos = bench.node.create_publisher(CameraInfo, "camera_info", LATCHED)
    for given, cause in ([0], "not calibrated"), ([800, (640, 480)], "for 640x480"):
        infos.publish(info_message(*given))
        bench.pause(1)
        assert diagnosis(cause) == 2
    assert not arrays
    infos.publish(info_message())
    depths = bench.camera("depth")
    for frame_id, text in ("infrared", "not aligned with front"), ("front", "from depth"):
        image, depth = bench.image(street()), bench.image(np.full((576, 768), 4000, np.uint16))
        depth.header.stamp, depth.header.frame_id = image.header.stamp, frame_id
        depths.publish(depth)
        bench.pause(0.3)
        timing = bench.ask(images, image)
        bench.diagnosis(text, "positions")
    assert centres(answer(bench, arrays, timing))[:, 2] == pytest.approx(4)
    assert centres(arrays[0])[:, 2].min() > 6


def test_a_replay_keeps_rectification_and_depth(bench, tmp_path):
    holes = np.full((576, 768), 4000, np.uint16)
    holes[:, :400] = 0
    topics = {
        "/cam/camera_info": [camera_info(800, d=[-0.3, 0, 0, 0, 0], p=camera_info(600)["p"])],
        "/cam/image_rect": [jpeg_message(street())] * 2,
        "/cam/depth": [raw_message(holes, "16UC1")] * 2,
    }
    bench.start(ros_arguments=["-r", "image:=other/image"])
    bench.listen()
    (arrays,) = subscribe(bench, "detections_3d")
    bag = write_bag(tmp_path / "drive", topics)
    flags = "--lockstep", "--depth", "/cam/depth", "--ros-args", "-r", "image:=other/image"
    bench.replay(str(bag), *flags)
    timing = bench.until(lambda: bench.heard["timing"][1:])[0]
    boxes = as_boxes(bench.boxes(timing))
    depths, in_hole = centres(answer(bench, arrays, timing))[:, 2], boxes[:, 2] < 400
    assert_placed_by_size(depths[in_hole], boxes[in_hole], 600)
    assert set(depths[~in_hole].round(2)) == {4}


def test_kitti_pedestrians_are_where_its_lidar_saw_them(bench, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    kitti, benchmark = data_path("kitti"), runpy.run_path(ROOT / "benchmarks" / "positions.py")
    depths = benchmark["read_depths"](kitti / "distances")
    truths = {
        path.stem: benchmark["people"](path, "Pedestrian", depths[path.stem])
        for path in sorted((kitti / "Annotations").glob("*[13579].xml"))
        if path.stem in depths
    }
    frames = [frame for frame, people in truths.items() if len(people)][:30]
    matrices = [benchmark["read_projection"](kitti / "calib" / f"{frame}.txt") for frame in frames]
    pictures = [cv2.imread(str(next(kitti.glob(f"images/{frame}.*")))) for frame in frames]
    topics = {
        "/kitti/camera_info": [camera_info(1, (1242, 375), k=p[:, :3], p=p) for p in matrices],
        "/kitti/image_rect": [raw_message(picture, "bgr8") for picture in pictures],
    }
    bench.start("camera_height:=1.65", "tracking:=false")
    bench.listen()
    (arrays,) = subscribe(bench, "detections_3d")
    bench.replay(str(write_bag(tmp_path / "kitti", topics)), "--lockstep")
    bench.until(lambda: len(bench.heard["timing"]) == len(frames))

    errors, within = [], []
    for frame, timing in zip(frames, bench.heard["timing"], strict=True):
        overlaps = ious(truths[frame][:, :4], as_boxes(bench.boxes(timing)))
        for truth, found in zip(*np.nonzero(overlaps > 0.6), strict=True):
            pose = answer(bench, arrays, timing).detections[found].results[0].pose
            depth_m = truths[frame][truth, 4]
            errors.append(abs(pose.pose.position.z / depth_m - 1))
            within.append(errors[-1] * depth_m < 2 * np.sqrt(pose.covariance[14]))
    # Wider than the whole set's figures, since so few people are a noisy sample.
    assert len(errors) >= 25
    assert np.median(errors) < 0.07
    assert np.mean(within) > 0.8

"""Real pictures, real bags and small helpers that the tests share."""

import json
import os
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from blt_ros.errors import InputError
from blt_ros.frames.inputs import open_input
from blt_ros.frames.recording import CutShortError
from blt_ros.pipeline.boxes import ious

ROOT = Path(__file__).parents[1]
SAMPLE = ROOT / "sample" / "street.mp4"
IMAGE, COMPRESSED = "sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"
START_NS = 1_700_000_000 * 10**9
PERIOD_NS = 10**8

# Four unhidden walkers in frame 20 of the sample, model-labelled.
WALKERS = np.array(
    [[222, 177, 255, 251], [490, 203, 527, 305], [663, 211, 697, 301], [625, 274, 661, 367]], float
)


@cache
def sample_frames():
    video, frames = cv2.VideoCapture(str(SAMPLE)), []
    while (frame := video.read()[1]) is not None:
        frames.append(frame)
    return frames


def street():
    return sample_frames()[20].copy()


def in_the_dark(bgr):
    """Only the sky and the sunniest walls remain."""
    return cv2.subtract(bgr, (200, 200, 200, 0))


def warm(bgr):
    """Stands in for a thermal frame, since none may be shipped: dark clothes become hot."""
    return ((1 - cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY) / 255) ** 3 * 255).astype(np.uint8)


def write_labels(path, boxes):
    path.write_text("\n".join("person 0 0 0 {} {} {} {}".format(*box) for box in boxes))


def crowd():
    return np.tile(street()[150:400, 440:760], (4, 6, 1))


def finds(boxes, people, min_iou=0.5):
    return len(boxes) > 0 and bool(
        (ious(np.asarray(people), np.asarray(boxes)).max(1) >= min_iou).all()
    )


def random_boxes(rng, count, size_wh, tallest=400):
    tall = np.exp(rng.uniform(np.log(4), np.log(tallest), count))
    sizes = np.minimum(np.column_stack([tall * rng.uniform(0.2, 1.2, count), tall]), size_wh)
    corners = rng.uniform(-0.1, 1.1, (count, 2)).clip(0, 1) * (size_wh - sizes)
    return np.hstack([corners, np.minimum(corners + sizes, size_wh)])


def noisy(picture, sigma):
    noise = np.random.default_rng(0).normal(0, sigma, picture.shape)
    return np.clip(picture + noise, 0, 255).astype(np.uint8)


def data_path(relative, variable="BLT_TEST_DATA"):
    path = Path(os.environ.get(variable, "/nonexistent")) / relative
    if not path.exists():
        pytest.skip(f"needs {relative} under {variable}")
    return path


def read_frames(path, topics=()):
    """The frames that come, and what is said at the end."""
    frames = []
    try:
        frames.extend(open_input(path, topics).frames())
    except CutShortError as error:
        return frames, str(error)
    return frames, ""


def read_lines(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def raw_message(pixels, encoding, padding=0, big_endian=False, height=None):
    """The fields of an Image."""
    stored = pixels.astype(pixels.dtype.newbyteorder(">" if big_endian else "<"))
    rows = np.pad(stored.reshape(len(stored), -1).view(np.uint8), ((0, 0), (0, padding)))
    return SimpleNamespace(
        height=height or len(pixels),
        width=pixels.shape[1],
        encoding=encoding,
        is_bigendian=int(big_endian),
        step=rows.shape[1],
        data=rows.reshape(-1),
    )


def jpeg_message(bgr, format="bgr8; jpeg compressed bgr8"):
    return SimpleNamespace(format=format, data=cv2.imencode(".jpg", bgr)[1].reshape(-1))


def write_video(path, pictures, codec="libx264", stamps=None, container=None, **options):
    """At 10 frames a second, or with `stamps` in tenths of one. Every tenth frame is a key."""
    import av

    quick = {"libx264": {"preset": "veryfast"}, "libvpx-vp9": {"deadline": "realtime"}}
    quick["libx265"] = {"preset": "ultrafast", "x265-params": "log-level=0"}
    quick["libsvtav1"] = {"preset": "12"}
    fine = {"b": "1000000", "qmax": "4"}
    with av.open(str(path), "w", options=container or {}) as file:
        stream = file.add_stream(codec, 10, {"g": "10"} | quick.get(codec, fine) | options)
        encoder = stream.codec_context
        encoder.height, encoder.width = pictures[0].shape[:2]
        encoder.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        encoder.thread_count = 1
        for index, picture in enumerate(pictures):
            frame = av.VideoFrame.from_ndarray(picture, "bgr24")
            frame.pts = stamps[index] if stamps else index
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
    if codec == "libsvtav1":  # it gives its caller real-time priority, which starves the machine
        os.sched_setscheduler(0, os.SCHED_OTHER, os.sched_param(0))
    return path


def video_packets(folder, pictures, codec="h264", b_frames=0):
    """As a camera publishes them: one for each frame, in the order of decoding."""
    import av

    options = {"bf": str(b_frames)}
    if codec == "hevc":
        options["x265-params"] = f"log-level=0:repeat-headers=1:bframes={b_frames}"
    encoder = {"h264": "libx264", "hevc": "libx265"}[codec]
    with av.open(str(write_video(folder / f"v.{codec}", pictures, encoder, **options))) as file:
        return [np.frombuffer(bytes(each), np.uint8) for each in file.demux() if each.size]


@cache
def small_frames():
    return [
        cv2.resize(frame, (256, 192), interpolation=cv2.INTER_AREA) for frame in sample_frames()
    ]


def which_frame(decode):
    """The index of the small frame that `decode` gives, or None if it reports an error."""
    try:
        picture = decode()
    except InputError:
        return None
    differences = np.abs(_thumbnails() - _thumbnail(picture)).max(axis=(1, 2))
    assert differences.min() < 20, "the picture is smeared"
    return int(differences.argmin())


def _thumbnail(bgr):
    """So coarse that compression does not show, and a misplaced person does."""
    return cv2.resize(bgr[..., 1], (32, 24), interpolation=cv2.INTER_AREA).astype(int)


@cache
def _thumbnails():
    return np.array([_thumbnail(frame) for frame in small_frames()])


def camera_info(focal=800, size_wh=(768, 576), **changes):
    """The fields of a CameraInfo. The sample has no calibration, so this one is made up."""
    width, height = size_wh
    k = np.array([[focal, 0, width / 2], [0, focal, height / 2], [0, 0, 1]], float)
    matrices = {"d": np.zeros(5), "k": k, "r": np.eye(3), "p": np.c_[k, np.zeros(3)]} | changes
    fields = {"height": height, "width": width, "distortion_model": "plumb_bob"}
    return fields | {name: np.ravel(each).astype(float) for name, each in matrices.items()}


def calibration_file(folder, focal=800, size_wh=(768, 576)):
    k = camera_info(focal, size_wh)["k"].tolist()
    path = folder / f"{focal}.yaml"
    size = "image_width: {}\nimage_height: {}".format(*size_wh)
    path.write_text(f"{size}\ncamera_matrix: {{rows: 3, cols: 3, data: {k}}}")
    return path


def assert_placed_by_size(depths, boxes, focal=800):
    """As adults before a level camera. Whoever is cut by the sample's edge may be nearer."""
    depths, boxes = np.asarray(depths), np.asarray(boxes)
    shares = depths * (boxes[:, 3] - boxes[:, 1]) / (focal * 1.69)
    whole = (boxes[:, :2] > 10).all(axis=1) & (boxes[:, 2:] < (758, 566)).all(axis=1)
    assert whole.any()
    assert shares[whole] == pytest.approx(1, rel=0.03)
    assert shares.max() < 1.03


def _stored_camera_info(store, given, ros1):
    fields = given if isinstance(given, dict) else camera_info(given)
    return SimpleNamespace(
        binning_x=0,
        binning_y=0,
        roi=store.types["sensor_msgs/msg/RegionOfInterest"](0, 0, 0, 0, False),
        **{name.upper() if ros1 and len(name) == 1 else name: v for name, v in fields.items()},
    )


def write_bag(path, topics, storage="mcap", compression=None, period_ns=PERIOD_NS):
    """`topics` maps names to lists of message fields. `storage` is mcap, sqlite3 or ros1.

    A topic named camera_info takes focal lengths, or what `camera_info` gives.
    """
    from rosbags import rosbag1, rosbag2
    from rosbags.typesys import Stores, get_typestore

    ros1 = storage == "ros1"
    store = get_typestore(Stores.ROS1_NOETIC if ros1 else Stores.ROS2_HUMBLE)
    if ros1:
        writer = rosbag1.Writer(path)
        writer.chunk_threshold = 1
        if compression:
            writer.set_compression(rosbag1.Writer.CompressionFormat[compression])
    else:
        writer = rosbag2.Writer(
            path, version=9, storage_plugin=rosbag2.StoragePlugin[storage.upper()]
        )
        if compression:
            writer.set_compression(
                rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD
            )
    serialize = store.serialize_ros1 if ros1 else store.serialize_cdr
    with writer:
        for topic, messages in topics.items():
            kind = COMPRESSED if hasattr(messages[0], "format") else IMAGE
            if topic.endswith("/camera_info"):
                kind = "sensor_msgs/msg/CameraInfo"
                messages = [_stored_camera_info(store, each, ros1) for each in messages]
            connection = writer.add_connection(topic, kind, typestore=store)
            for index, fields in enumerate(messages):
                time_ns = START_NS + index * period_ns
                stamp = store.types["builtin_interfaces/msg/Time"](*divmod(time_ns, 10**9))
                header = store.types["std_msgs/msg/Header"](*[index] * ros1, stamp, "front")
                message = store.types[kind](header=header, **vars(fields))
                writer.write(connection, time_ns + 5, serialize(message, kind))
    return path

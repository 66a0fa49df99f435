"""The frames of a video file, with an error frame in the place of each that is lost."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from functools import partial
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

import av

from blt_ros.errors import InputError
from blt_ros.frames.limits import check_size
from blt_ros.frames.recording import CutShortError, Frame, Recording, failing
from blt_ros.frames.video_decoder import NOT_STARTED, Picture, VideoDecoder, in_display_order
from blt_ros.pipeline.boxes import Array

_TEXT_CODECS = "ansi", "bintext", "idf", "xbin"  # FFmpeg takes text for a video of a terminal
_MOST_FRAMING_BYTES = 1024  # between two packets of a sound MKV or AVI
_MOST_LOST_FRAMES = 100_000  # at one hole; more means a garbled time stamp
_TS_PACKET_SIZES = 188, 192, 204
_USUAL_RATE = 30
_NO_TIMES = av.format.Flags.no_timestamps.value
_MAY_JUMP = av.format.Flags.ts_discont.value
_LOST = "the video frame is missing, damaged, or built on one that is"

Convert = Callable[[Array], Array]


class _VideoFile:
    """One pass through a file. Times are in nanoseconds."""

    def __init__(self, path: Path) -> None:
        refusal = InputError(f"{path} is no image, video or bag that we can read, or is cut short")
        try:
            # A playlist could otherwise name addresses to fetch.
            self._container = av.open(str(path.absolute()), options={"protocol_whitelist": "file"})
        except (av.FFmpegError, UnicodeError) as error:
            raise refusal from error
        self._path, self._format = path, self._container.format.name.split(",")[0]
        self._stream: Any = self._container.streams.best("video")
        codec: Any = getattr(self._stream, "codec_context", None)
        if codec is None or codec.name in _TEXT_CODECS or not codec.width:
            raise refusal
        check_size(codec.width, codec.height)
        rate = self._stream.average_rate or self._stream.guessed_rate or _USUAL_RATE
        # AVI's average counts the empty frames that pad the time, and a raw stream's is always 25.
        if self._format == "avi" or self._container.format.flags & _NO_TIMES:
            rate = self._stream.guessed_rate or rate
        self.period = 1e9 / float(rate)
        self._start = self._ns(self._stream.start_time or 0)
        self.is_cut_short = self.is_damaged = False

    def _ns(self, ticks: int, stream: Any = None) -> int:
        base = (stream or self._stream).time_base
        return round(ticks * base.numerator * 10**9 / base.denominator)

    @property
    def length(self) -> int:
        """As the file states it, and 0 if it does not."""
        ticks = self._stream.frames if self._format == "avi" else self._stream.duration
        return self._ns(ticks) if ticks else (self._container.duration or 0) * 1000

    def seek(self, stamp: float) -> None:
        self._container.seek(round((stamp + self._start) / 1000))

    def close(self) -> None:
        self._container.close()

    def pictures(self) -> Iterator[tuple[int, Picture[Any]]]:
        """With their stamps, in order of display."""
        decoder: VideoDecoder[tuple[int, bool]] = VideoDecoder(self._stream.codec_context)
        packets = self._packets()
        first = next(packets, None)

        def groups() -> Iterator[list[Picture[Any]]]:
            for this, following in pairwise(chain([first], packets, [None])):
                if this is None:
                    return
                packet, stamp, follows_hole = this
                if follows_hole:
                    decoder.lost()
                if following:  # a hole begins inside the packet before it
                    torn = following[2] or _runs_into_zeros(packet, following[0])
                else:  # only a transport stream hands out half a packet and says nothing
                    torn = self.is_cut_short and self._format == "mpegts"
                # A trimmed file hides frames that others build on. As bytes, they are still judged.
                hidden = packet.is_discard
                yield from decoder.feed(bytes(packet) if hidden else packet, (stamp, hidden), torn)
            yield from decoder.finish()

        for group in groups():
            for (stamp, hidden), picture in in_display_order(group):
                # As in every player, a video that was cut from a stream begins at a key frame.
                starts_badly = picture.damaged and first and first[0].is_keyframe
                if not hidden and (picture.fault != NOT_STARTED or starts_badly):
                    yield stamp, picture

    def _packets(self) -> Iterator[tuple[Any, int, bool]]:
        """Each with its stamp, and whether the demuxer passed over a hole to reach it."""
        read_to = skipped_at = latest = None
        count = video_end = end = shift = 0
        try:
            for packet in self._container.demux():
                if not packet.size:
                    continue
                if packet.pos is not None:
                    if read_to is not None and packet.pos - read_to > _MOST_FRAMING_BYTES:
                        skipped_at = read_to
                    read_to = packet.pos + packet.size
                ticks = packet.dts if packet.pts is None or self._format == "avi" else packet.pts
                time = (
                    round(count * self.period) if ticks is None else self._ns(ticks, packet.stream)
                )
                is_video = packet.stream.index == self._stream.index
                if is_video and latest is not None:
                    if self._starts_again(packet, time + shift, latest):
                        shift = latest + round(self.period) - time
                    time += shift
                ends = time + self._ns(packet.duration or 0, packet.stream)
                end = max(end, ends)
                if is_video:
                    late = latest is not None and time - latest > 1.5 * self.period
                    follows_hole = skipped_at is not None and self._is_hole(skipped_at, late)
                    self.is_damaged |= follows_hole
                    count, video_end = count + 1, max(video_end, ends)
                    latest, skipped_at = max(time, latest or time), None
                    yield packet, time - self._start, follows_hole
        except av.FFmpegError:
            self.is_cut_short = True
        if self._format == "mpegts":
            self.is_cut_short |= all(self._container.size % size for size in _TS_PACKET_SIZES)
        # Other formats state no length, and FFmpeg only estimates it.
        if self._format in ("matroska", "flv"):
            self.is_cut_short |= end < self.length - 1.5 * self.period
        elif self._format in ("mov", "avi") and count < self._stream.frames:
            self.is_cut_short |= video_end - self._start < self.length - 1.5 * self.period

    def _starts_again(self, packet: Any, time: int, latest: int) -> bool:
        """Files that were joined with `cat` each bring their own clock. Lost frames are found
        by their times, so the clock must run on."""
        joinable = self._container.format.flags & _MAY_JUMP
        return bool(joinable and packet.is_keyframe and packet.pts is not None and time <= latest)

    def _is_hole(self, position: int, late: bool) -> bool:
        """These demuxers skip what they cannot parse, and report nothing. A late frame alone is
        no sign, since the frame rate may vary."""
        if self._format != "avi":
            return late and self._format in ("matroska", "flv")
        with self._path.open("rb") as file:  # AVI counts frames in place of time
            file.seek(position + position % 2)
            return not file.read(4).isalnum()  # the name of an index or of padding


def _runs_into_zeros(packet: Any, following: Any) -> bool:
    """The header that starts a compressed frame is never blank."""
    compressed = packet.stream.codec_context.codec.lossy
    return compressed and memoryview(packet)[-16:] == memoryview(following)[:16] == bytes(16)


def open_video(path: Path, convert: Convert) -> Recording:
    with closing(_VideoFile(path)) as video:
        count = round(video.length / video.period) or None
    frames, seek = partial(_frames, path, convert), partial(_sought, path, convert)
    return Recording(str(path), frames, count, seek=seek)


def _decoded(picture: Picture[Any], convert: Convert) -> Array:
    return convert(picture.bgr())


def _frames(path: Path, convert: Convert) -> Iterator[Frame]:
    index, sound, last, resumed = 0, 0, -1, False
    with closing(_VideoFile(path)) as video:
        for stated, picture in _with_lost_frames(video):
            stamp = stated if stated > last else last + round(video.period) if index else 0
            decode = partial(_decoded, picture, convert) if picture else failing(_LOST)
            yield Frame(str(path), index, stamp, decode)
            resumed |= bool(picture) and sound < index
            index, sound, last = index + 1, sound + bool(picture), stamp
    if video.is_damaged or video.is_cut_short or not sound:
        fault = "cut short" if video.is_cut_short and not resumed else "damaged"
        raise CutShortError(f"{path} is {fault}: only {sound} frames could be read")


def _with_lost_frames(video: _VideoFile) -> Iterator[tuple[int, Picture[Any] | None]]:
    """None stands for each frame that is damaged or missing, so that the rest keep their index."""
    faulty: list[int] = []
    last: int | None = None

    def lost_before(stamp: int | None) -> Iterator[tuple[int, None]]:
        times = sorted(
            each
            for each in faulty
            if (last is None or each > last) and (stamp is None or each < stamp)
        )
        faulty[:] = [each for each in faulty if stamp is not None and each > stamp]
        for before, after in pairwise([last, *times, stamp]):
            if before is not None and after is not None:
                periods = round((after - before) / video.period)
                for step in range(1, periods if periods < _MOST_LOST_FRAMES else 0):
                    yield before + round(step * video.period), None
            if after is not None and after != stamp:
                yield after, None

    for stamp, picture in video.pictures():
        if picture.fault:
            video.is_damaged = True
            faulty.append(stamp)
            continue
        if faulty or picture.follows_loss:
            yield from lost_before(stamp)
        yield (last := stamp), picture
    yield from lost_before(None)


def _sought(path: Path, convert: Convert, indices: Iterable[int]) -> Iterator[Frame]:
    """The frames at the times that these indices have at the average rate."""
    for index in indices:
        with closing(_VideoFile(path)) as video:
            earliest = (index - 0.5) * video.period
            try:
                video.seek(index * video.period)
            except av.FFmpegError:
                continue
            for stamp, picture in video.pictures():
                if stamp >= earliest and not picture.fault:
                    yield Frame(str(path), index, stamp, partial(_decoded, picture, convert))
                    break

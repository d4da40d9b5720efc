import os
import struct
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from helpers import write_video

from mer_cache._shared.errors import InputError
from mer_prep.video import decoding, packets, videos
from mer_prep.video.frames import Frames

COUNT = 60
TEXTURE = cv2.GaussianBlur(np.random.default_rng(0).integers(0, 256, (48, 64, 3), np.uint8), (0, 0), 1)
GOPS = "keyint=14:scenecut=0:bframes=3:b-adapt=0"
H264 = {"codec": "libx264", "x264-params": GOPS}
OPEN_GOP = {"codec": "libx264", "x264-params": f"{GOPS}:open-gop=1"}
INTERLACED = {"codec": "libx264", "x264-params": f"{GOPS}:tff=1"}
HEVC = {"codec": "libx265", "x265-params": f"{GOPS}:log-level=none:pools=none"}
FORMATS = {
    "closed.mp4": H264,
    "closed.mkv": H264,
    "closed.avi": H264,
    "closed.h264": H264,
    "open.mp4": OPEN_GOP,
    "open.ts": OPEN_GOP,
    "refreshed.mp4": {"codec": "libx264", "x264-params": "keyint=14:intra-refresh=1"},
    "interlaced.ts": INTERLACED,
    "hevc.mp4": HEVC,
    "mpeg1.mpg": {"codec": "mpeg1video"},
    "mpeg2.mpg": {"codec": "mpeg2video", "bf": "2"},
    "mpeg4.avi": {"codec": "mpeg4", "bf": "2"},
    "mjpeg.avi": {"codec": "mjpeg", "pixels": "yuvj420p"},
    "vp8.webm": {"codec": "libvpx", "g": "14"},
    "vp9.webm": {"codec": "libvpx-vp9", "g": "14", "deadline": "realtime"},
    "av1.mp4": {"codec": "libsvtav1", "g": "14", "preset": "11"},
    "deep.mkv": {"codec": "ffv1", "pixels": "yuv420p10le"},
}


def picture(number):
    """A moving texture, with its number in binary along the top."""
    image = np.roll(TEXTURE, number, axis=1)
    image[:16] = np.repeat(60 + 120 * np.unpackbits(np.uint8([number])), 8)[:, None]
    return image


def number_of(frame):
    return np.packbits(frame[4, 4::8, 1] > 120).item()


def film(path, codec="mpeg4", pixels="yuv420p", images=None, times=None, prepare=None, muxer=None, **options):
    images = [picture(number) for number in range(COUNT)] if images is None else images
    with av.open(str(path), "w", options=muxer) as container:
        stream = container.add_stream(codec, rate=25, options=options)
        context = stream.codec_context
        context.height, context.width, context.pix_fmt, context.thread_count = *images[0].shape[:2], pixels, 1
        if prepare:
            prepare(stream)
        for time, image in zip(times or range(len(images)), images, strict=True):
            frame = av.VideoFrame.from_ndarray(image, "rgb24").reformat(
                format=pixels,
                dst_colorspace="ITU709" if context.colorspace == 1 else "ITU601",
                dst_color_range="JPEG" if context.color_range == 2 or "yuvj" in pixels else "MPEG",
            )
            frame.pts = time
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def whole(path):
    return list(Frames(str(path), 0, None))


def packets_of(path):
    with av.open(str(path)) as container:
        return [(packet.pos, packet.size) for packet in container.demux(video=0) if packet.size]


def remux(source, path, keep=lambda ordinal: True, times=None):
    with av.open(str(source)) as old, av.open(str(path), "w") as new:
        stream = new.add_stream_from_template(old.streams.video[0])
        for ordinal, packet in enumerate(old.demux(video=0)):
            if packet.size and keep(ordinal):
                if times:
                    packet.pts, packet.dts = times(packet)
                packet.stream = stream
                new.mux(packet)
    return path


@pytest.fixture
def decoded(monkeypatch):
    """Gathers the ordinal of each frame that is decoded."""
    ordinals, original = [], decoding._decoded

    def spy(*arguments):
        for frame in original(*arguments):
            ordinals.append(frame.pts)
            yield frame

    monkeypatch.setattr(decoding, "_decoded", spy)
    return ordinals


@pytest.mark.parametrize("name", FORMATS)
def test_each_frame_has_its_number_and_the_same_pixels_however_it_is_reached(tmp_path, monkeypatch, capfd, name):
    path = film(tmp_path / name, **FORMATS[name])
    capfd.readouterr()
    environment, frames = dict(os.environ), whole(path)
    assert [number_of(frame) for frame in frames] == list(range(COUNT))
    assert all(frame.flags.c_contiguous and frame.dtype == np.uint8 for frame in frames)
    for onset in (45, 28, 27, 13, 1):
        packets._index.cache_clear()
        clip = Frames(str(path), onset, onset + 4)
        assert (clip.fps, clip.numbers) == (25, list(range(onset, onset + 5)))
        np.testing.assert_array_equal(list(clip), frames[onset : onset + 5])
    monkeypatch.setattr(videos, "KEPT_BYTES", 0)
    clip = Frames(str(path), 2, None)
    for position in [-1, *np.random.default_rng(0).permutation(COUNT - 2)[:20]]:
        np.testing.assert_array_equal(clip[position], frames[2:][position])
    assert (capfd.readouterr(), dict(os.environ), av.logging.get_level()) == (("", ""), environment, None)


@pytest.mark.parametrize("name", ["closed.mp4", "closed.mkv", "open.ts", "hevc.mp4", "mpeg2.mpg", "mjpeg.avi"])
def test_a_late_clip_is_sought_in_a_video_that_is_indexed_once(tmp_path, decoded, name):
    path, indexed = film(tmp_path / name, **FORMATS[name]), packets._index.cache_info().misses
    assert len(Frames(str(path), 0, None)) == COUNT
    assert not decoded
    assert [number_of(frame) for frame in Frames(str(path), 50, 52)] == [50, 51, 52]
    assert min(decoded) > 35
    assert packets._index.cache_info().misses == indexed + 1


def test_reading_on_and_stepping_back_decode_each_frame_once(tmp_path, decoded):
    frames = Frames(str(film(tmp_path / "a.mp4", **H264)), 0, None)
    for position in range(5, COUNT):
        assert (number_of(frames[position]), number_of(frames[position - 5])) == (position, position - 5)
    assert sorted(decoded) == list(range(COUNT))


def test_the_frames_that_are_kept_have_a_limit_and_cannot_be_changed(tmp_path, monkeypatch):
    monkeypatch.setattr(videos, "KEPT_BYTES", 50_000)
    frames = Frames(str(film(tmp_path / "a.nut", "rawvideo", "rgb24")), 0, None)
    for frame in frames:
        frame[:] = 0
    assert len(frames._reader._kept) == 5
    np.testing.assert_array_equal(frames[-1], picture(COUNT - 1))


def test_a_palette_that_comes_with_the_first_frame_serves_a_late_clip(tmp_path):
    palette = np.column_stack([np.full(256, 255), *[np.arange(256)] * 3]).astype(np.uint8)
    with av.open(str(tmp_path / "grey.avi"), "w") as container:
        stream = container.add_stream("rawvideo", rate=25, width=64, height=48, pix_fmt="pal8")
        for number in range(COUNT):
            container.mux(stream.encode(av.VideoFrame.from_ndarray((picture(number)[..., 0], palette), "pal8")))
    np.testing.assert_array_equal(Frames(str(tmp_path / "grey.avi"), 50, 50)[0], picture(50)[..., [0, 0, 0]])


def test_a_video_that_is_replaced_is_indexed_anew(tmp_path):
    assert len(whole(film(tmp_path / "a.mp4"))) == COUNT
    assert len(whole(film(tmp_path / "a.mp4", images=[TEXTURE] * 3))) == 3


def test_a_video_that_opencv_wrote_counts_from_zero_and_must_be_whole(tmp_path):
    write_video(path := tmp_path / "clip.avi", [picture(number) for number in range(20)])
    np.testing.assert_array_equal(Frames(str(path), 3, 5)[1], picture(4))
    with pytest.raises(InputError, match="has 20 frames"):
        list(Frames(str(path), 3, 20))
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(InputError, match="of its 20 frames"):
        whole(path)
    np.testing.assert_array_equal(Frames(str(path), 3, 5)[1], picture(4))


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi"])
def test_a_variable_rate_keeps_every_frame_once_and_gives_the_clips_own_rate(tmp_path, name):
    path = film(tmp_path / name, times=[*range(30), *range(30, 120, 3)])
    for onset, offset, fps in ((2, 8, 25), (40, 59, 25 / 3)):
        frames = Frames(str(path), onset, offset)
        assert frames.fps == pytest.approx(fps)
        assert [number_of(frame) for frame in frames] == list(range(onset, offset + 1))
    assert len(whole(path)) == COUNT


@pytest.mark.parametrize("options", [{}, H264, OPEN_GOP], ids=["mpeg4", "closed", "open"])
def test_a_video_that_a_phone_trimmed_starts_where_a_player_starts(tmp_path, options):
    plain = whole(path := film(tmp_path / "phone.mp4", **options))
    data = bytearray(path.read_bytes())
    at = data.rindex(b"elst") + 12
    struct.pack_into(">2I", data, at, 30 * 40, struct.unpack_from(">2I", data, at)[1] + 20 * 512)
    path.write_bytes(data)
    np.testing.assert_array_equal(Frames(str(path), 25, 25)[0], plain[45])
    np.testing.assert_array_equal(whole(path), plain[20:50])


def test_a_video_that_was_cut_at_an_open_gop_starts_at_its_key_frame(tmp_path):
    source = film(tmp_path / "whole.mkv", **OPEN_GOP)
    key = packets.index_of(source).keys[1]
    path = remux(source, tmp_path / "cut.mkv", keep=lambda ordinal: ordinal >= key)
    assert number_of(Frames(str(path), 30, 30)[0]) == 44
    assert [number_of(frame) for frame in whole(path)] == list(range(14, COUNT))


def test_misleading_times_do_not_change_the_numbers(tmp_path):
    source = film(tmp_path / "right.mkv", **H264)
    swapped = {200: 240, 240: 200}
    path = remux(source, tmp_path / "wrong.mkv", times=lambda packet: (swapped.get(packet.pts, packet.pts), None))
    assert number_of(Frames(str(path), 5, 5)[0]) == 5
    assert [number_of(frame) for frame in whole(path)] == list(range(COUNT))


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_a_rotation_tag_is_applied(tmp_path, degrees):
    plain = whole(film(tmp_path / "plain.mp4"))
    turned = whole(film(tmp_path / "phone.mp4", prepare=lambda stream: stream.set_display_rotation(degrees)))
    np.testing.assert_array_equal(turned[5], np.rot90(plain[5], degrees // 90))


def test_a_mirror_tag_is_applied(tmp_path):
    mirrored = film(tmp_path / "phone.mp4", prepare=lambda stream: stream.set_display_rotation(0, hflip=True))
    np.testing.assert_array_equal(whole(mirrored)[5], whole(film(tmp_path / "plain.mp4"))[5][:, ::-1])


@pytest.mark.parametrize("degrees", [0, 90])
def test_pixels_are_made_square_and_stored_points_follow(tmp_path, degrees):
    def prepare(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(3, 2)
        stream.set_display_rotation(degrees)

    def centre(image):
        moments = cv2.moments((image[..., 1] > 128).astype(np.uint8))
        return np.array([[moments["m10"], moments["m01"]]]) / moments["m00"]

    spot = np.zeros((48, 64, 3), np.uint8)
    spot[8:20, 40:48] = 255
    frames = Frames(str(film(tmp_path / "hdv.mp4", images=[spot] * 2, prepare=prepare, **H264)), 0, None)
    assert frames[0].shape == ((96, 48, 3) if degrees else (48, 96, 3))
    np.testing.assert_allclose(frames.from_stored(centre(np.rot90(spot, degrees // 90))), centre(frames[0]), atol=0.1)


def test_a_video_that_turns_interlaced_loses_its_comb_from_there_on(tmp_path):
    comb = np.full((48, 64, 3), 60, np.uint8)
    comb[::2] = 180
    halves = [
        film(tmp_path / f"{half}.ts", images=[comb] * 10, **options) for half, options in enumerate((H264, INTERLACED))
    ]
    (path := tmp_path / "both.ts").write_bytes(b"".join(half.read_bytes() for half in halves))
    frames = whole(path)
    np.testing.assert_allclose(frames[:10], [comb] * 10, atol=8)
    np.testing.assert_allclose(frames[10:], np.full((10, 48, 64, 3), 120), atol=8)


@pytest.mark.parametrize("pixels", ["yuv420p", "yuv444p", "yuv422p10le"])
@pytest.mark.parametrize("matrix", [1, 6], ids=["BT.709", "BT.601"])
@pytest.mark.parametrize("levels", [1, 2], ids=["limited", "full"])
def test_the_streams_colour_matrix_and_range_are_used(tmp_path, pixels, matrix, levels):
    def prepare(stream):
        stream.codec_context.colorspace, stream.codec_context.color_range = matrix, levels

    images = [np.full((47, 63, 3), colour, np.uint8) for colour in ((220, 40, 30), (20, 200, 60), (10, 10, 10))]
    np.testing.assert_allclose(whole(film(tmp_path / "a.mkv", "ffv1", pixels, images, prepare=prepare)), images, atol=2)


@pytest.mark.parametrize("scan", ["", ":tff=1"], ids=["progressive", "interlaced"])
def test_a_tenth_of_a_pixel_of_motion_survives(tmp_path, scan):
    y, x = np.mgrid[:48, :64]
    shifts = np.arange(5) / 10
    waves = [128 + 50 * np.sin((x - shift) * np.pi / 4) + 50 * np.sin((y - shift) * np.pi / 4) for shift in shifts]
    images = [np.dstack([wave.round().astype(np.uint8)] * 3) for wave in waves]
    frames = whole(film(tmp_path / "a.mp4", "libx264", images=images, **{"x264-params": f"qp=1{scan}"}))
    for axis in (x, y):
        phases = np.angle([np.sum((frame[..., 1] * np.exp(1j * axis * np.pi / 4))[8:-8]) for frame in frames])
        np.testing.assert_allclose((phases - phases[0]) * 4 / np.pi, shifts, atol=0.01)


@pytest.mark.parametrize(("name", "muxer"), [("a.mkv", None), ("a.mp4", {"movflags": "faststart"})])
@pytest.mark.parametrize("into_packet", [0, 10])
def test_a_cut_off_video_is_an_error_for_the_clips_that_need_its_end(tmp_path, name, muxer, into_packet):
    path = film(tmp_path / name, muxer=muxer, **H264)
    path.write_bytes(path.read_bytes()[: packets_of(path)[40][0] + into_packet])
    with pytest.raises(InputError, match="cut off or damaged"):
        len(Frames(str(path), 0, None))
    assert [number_of(frame) for frame in Frames(str(path), 20, 22)] == [20, 21, 22]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.mp4", {}),
        ("b.mp4", H264),
        ("a.avi", FORMATS["mjpeg.avi"]),
        ("a.mkv", {"codec": "ffv1", "level": "3", "g": "1"}),
    ],
)
def test_a_damaged_frame_is_an_error_each_time_but_spares_later_clips(tmp_path, capfd, name, options):
    noise = np.random.default_rng(0).integers(0, 256, (COUNT, 32, 64, 3), np.uint8)
    images = [np.vstack([picture(number)[:16], rest]) for number, rest in enumerate(noise)]
    path = film(tmp_path / name, images=images, **options)
    data, (start, size) = bytearray(path.read_bytes()), max(packets_of(path)[12:16], key=lambda packet: packet[1])
    data[start + size // 4 : start + size // 2] = bytes(size // 2 - size // 4)
    path.write_bytes(data)
    frames = Frames(str(path), 0, None)
    for _ in range(2):
        with pytest.raises(InputError, match="cut off or damaged"):
            list(frames)
    assert number_of(Frames(str(path), 50, 50)[0]) == 50
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("lost", [20, 45])
def test_frames_that_matroska_skips_are_an_error(tmp_path, lost):
    path = film(tmp_path / "a.mkv", muxer={"cluster_time_limit": "300"}, **FORMATS["mjpeg.avi"])
    data, (start, _) = path.read_bytes(), packets_of(path)[lost]
    path.write_bytes(data[: start - 8] + bytes(16) + data[start + 8 :])
    with pytest.raises(InputError, match="cut off or damaged"):
        list(Frames(str(path), 50, 50))


def test_frames_that_a_transport_stream_lost_are_an_error(tmp_path):
    path = film(tmp_path / "a.ts", "mpeg2video", g="1")
    data, places = path.read_bytes(), packets_of(path)
    path.write_bytes(data[: places[20][0]] + data[places[23][0] :])
    with pytest.raises(InputError, match="cut off or damaged"):
        list(Frames(str(path), 50, 50))


def test_the_limits_are_checked_before_decoding(tmp_path, decoded):
    with pytest.raises(InputError, match="limit of 8192"):
        whole(film(tmp_path / "wide.mkv", "ffv1", images=[np.zeros((16, 8200, 3), np.uint8)] * 2))
    long = film(tmp_path / "long.nut", "rawvideo", "rgb24", [TEXTURE[:2, :2]] * 3001)
    with pytest.raises(InputError, match="more than 3000 frames"):
        len(Frames(str(long), 0, None))
    assert (len(Frames(str(long), 1, None)), decoded) == (3000, [])


def test_a_change_of_size_is_an_error(tmp_path):
    halves = [film(tmp_path / f"{rows}.ts", images=[TEXTURE[:rows]] * 5, **H264) for rows in (48, 32)]
    (path := tmp_path / "both.ts").write_bytes(b"".join(half.read_bytes() for half in halves))
    with pytest.raises(InputError, match=r"frame 9 of .* is 64x32, but .* 64x48"):
        Frames(str(path), 0, None)[-1]


def test_a_playlist_brings_in_no_other_file(tmp_path):
    film(tmp_path / "other.mp4")
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile other.mp4\n")
    with pytest.raises(InputError, match="not a video"):
        whole(tmp_path / "list.mp4")


def test_a_name_is_a_files_even_if_it_looks_like_a_url(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    film(tmp_path / "other.mp4")
    with pytest.raises(InputError, match="is missing"):
        whole("file:other.mp4")
    assert len(whole(film(tmp_path / "take:1.mp4").name)) == COUNT

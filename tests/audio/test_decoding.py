import base64
import csv
import io
import os
import struct
import subprocess
import sys

import av
import numpy as np
import pytest
import soundfile
from scipy import signal

from app.audio import containers
from app.audio.decoding import AudioSource, read_samples, read_windows
from app.audio.packing import pack, unpack
from app.audio.pcm import Encoding
from app.audio.recording import extract_speech_from_samples
from app.errors import InvalidRequest, NoSpeech, TooLarge, UnreadableAudio, VoxprintError
from tests.audio.helpers import RATE, agreement_db, decoded, encoded, heard, hiss, saved, voice
from tests.real_speech import FORMATS, ROOT, needs_real_speech


def chord(rate=RATE, seconds=1):
    times = np.arange(rate * seconds) / rate
    return sum(0.2 * np.sin(2 * np.pi * hz * times) for hz in (310, 1170, 2900))


def channels_of(data, max_duration_s=3600, **fields):
    source = AudioSource(io.BytesIO(data), **fields)
    return np.concatenate(list(read_windows(source, 0.7, max_duration_s)), axis=1)


@pytest.mark.parametrize("rate", [8000, 11025, 16000, 22050, 44100, 48000, 96000, 192000])
def test_every_rate_gives_the_closed_form(rate):
    file = io.BytesIO()
    soundfile.write(file, chord(rate), rate, format="WAV")
    samples = decoded(file.getvalue())
    assert len(samples) == RATE
    assert agreement_db(samples[400:-400], chord()[400:-400]) > 60


@pytest.mark.parametrize(
    ("format", "subtype", "endian"),
    [
        *[("WAV", s, "FILE") for s in ("PCM_U8", "PCM_24", "PCM_32", "FLOAT", "DOUBLE")],
        *[("WAV", s, "FILE") for s in ("ULAW", "ALAW", "IMA_ADPCM", "MS_ADPCM", "GSM610")],
        *[("WAV", s, "BIG") for s in ("PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "ULAW")],
        *[(f, "PCM_16", "FILE") for f in ("WAVEX", "RF64", "W64", "FLAC", "AIFF", "AU", "CAF")],
        ("NIST", "PCM_16", "BIG"),
        ("NIST", "ULAW", "FILE"),
        ("OGG", "VORBIS", "FILE"),
        ("OGG", "OPUS", "FILE"),
        ("MP3", "MPEG_LAYER_III", "FILE"),
    ],
)
def test_agrees_with_libsndfile(format, subtype, endian):
    data = saved(voice()[:32000], format=format, subtype=subtype, endian=endian)
    expected, _ = soundfile.read(io.BytesIO(data), frames=32000)
    samples = decoded(data)
    assert 32000 <= len(samples) < 33100  # block codecs round up
    assert agreement_db(samples[:32000], expected) > (20 if subtype == "OPUS" else 30)


@needs_real_speech
def test_public_files_have_their_lengths_and_libsndfile_s_samples():
    with (FORMATS / "manifest.tsv").open() as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    n_compared = 0
    for row in rows:
        path = FORMATS / row["file"]
        channels = channels_of(path.read_bytes())
        assert len(channels) == int(row["channels"]), path.name
        assert channels.shape[1] / RATE == pytest.approx(float(row["seconds"]), abs=0.002)
        try:
            expected, rate = soundfile.read(path, frames=10**7, always_2d=True)
        except soundfile.LibsndfileError:
            continue
        # Below 3 kHz, where two resamplers have no reason to differ.
        taps = signal.firwin(129, 3000, fs=RATE)
        expected = signal.lfilter(taps, 1, signal.resample_poly(expected.T, RATE, rate, axis=1))
        n = min(expected.shape[1], channels.shape[1])
        if n > RATE // 4 and expected.std() > 1e-4 and path.name != "wav_mp3_inside.wav":
            ours = signal.lfilter(taps, 1, channels)
            assert agreement_db(ours[:, :n], expected[:, :n]) > 30, path.name
            n_compared += 1
    assert n_compared >= 18


@pytest.mark.parametrize("size", [0, 0xFFFFFFFF])
def test_wav_sizes_left_unfilled(size):
    intact, field = saved(voice()), struct.pack("<I", size)
    assert np.array_equal(
        decoded(b"RIFF" + field + intact[8:40] + field + intact[44:]), decoded(intact)
    )


def compressed_files(samples):
    return [
        saved(samples),
        saved(samples, format="FLAC"),
        encoded(samples, "mp3", "libmp3lame"),
        encoded(samples, "adts", "aac"),
        encoded(samples, "ogg", "libopus", page_duration="100000"),
        encoded(samples, "webm", "libopus", live="1"),
        encoded(samples, "mp4", "aac", movflags="empty_moov", frag_duration="500000"),
    ]


def test_cut_off_files_give_what_they_hold():
    for data in compressed_files(voice()):
        assert 0.5 < len(decoded(data[: len(data) * 7 // 10 | 1])) / len(voice()) < 0.85, data[:12]


def test_files_joined_end_to_end_may_change_rate_and_layout():
    mono = encoded(chord(), "adts", "aac")
    stereo = encoded([chord(), chord()], "adts", "aac", 64_000, 44_100)
    assert len(decoded(mono + stereo)) / RATE == pytest.approx(2, abs=0.2)


@pytest.mark.parametrize("format", ["WAV", "RF64", "W64", "AIFF", "AU", "CAF", "NIST", "FLAC"])
def test_every_file_of_those_joined_is_read(format):
    pieces = np.split(hiss(5, 0.1), 20)
    whole = decoded(saved(np.concatenate(pieces), format=format))
    assert np.array_equal(decoded(b"".join(saved(p, format=format) for p in pieces)), whole)


@pytest.mark.parametrize(("format", "codec"), [("mp4", "aac"), ("webm", "libopus")])
def test_joined_compressed_files_are_read_whole(format, codec):
    assert len(decoded(3 * encoded(chord(), format, codec))) / RATE == pytest.approx(3, abs=0.2)


def test_joined_files_may_differ_be_cut_off_and_be_too_long():
    samples = hiss(1, 0.1)
    data = saved(samples) + saved(samples, subtype="FLOAT", endian="BIG") + saved(samples)[:30]
    assert np.allclose(decoded(data), np.tile(samples, 2), atol=1e-4)
    with pytest.raises(TooLarge, match="longer"):
        next(read_windows(AudioSource(io.BytesIO(40 * saved(samples))), 11, 30))
    with pytest.raises(TooLarge, match="joined"):
        decoded(5000 * saved(samples[:8]))


@pytest.mark.parametrize("options", [{}, {"endian": "BIG"}, {"subtype": "ULAW"}])
def test_samples_past_the_stated_length_are_read_and_tags_are_not(options):
    samples = hiss(3, 0.1)
    first, whole = saved(samples[:RATE], **options), saved(samples, **options)
    assert np.array_equal(decoded(first + whole[len(first) :]), decoded(whole))
    info = b"LIST" + (4).to_bytes(4, options.get("endian", "little").lower()) + b"INFO"
    for tag in (b"TAG" + bytes(125), b"ID3\x03" + bytes(200), info):
        assert np.array_equal(decoded(whole + tag), decoded(whole))


@pytest.mark.parametrize("format", ["mov", "matroska"])
def test_further_tracks_are_further_channels(format):
    tracks, file = [(chord(seconds=2), RATE), (chord(48_000, 3) / 2, 48_000)], io.BytesIO()
    with av.open(file, "w", format) as container:
        streams = [container.add_stream("pcm_s16le", rate, layout="mono") for _, rate in tracks]
        for stream, (samples, rate) in zip(streams, tracks, strict=True):
            frame = av.AudioFrame.from_ndarray(np.float32([samples]), "flt", "mono")
            frame.sample_rate, frame.pts = rate, 0
            container.mux([*stream.encode(frame), *stream.encode(None)])
    expected = np.array([np.pad(chord(seconds=2), (0, RATE)), chord(seconds=3) / 2])
    assert np.allclose(channels_of(file.getvalue())[:, 200:-200], expected[:, 200:-200], atol=2e-3)


def test_the_name_is_no_hint(tmp_path):
    (tmp_path / "a.m3u8").write_bytes(encoded(chord(), "webm", "libopus"))
    assert len(read_samples(tmp_path / "a.m3u8")) == pytest.approx(RATE, abs=320)


@pytest.mark.parametrize(
    ("encoding", "subtype", "endian"),
    [
        (Encoding.PCM_S16LE, "PCM_16", "LITTLE"),
        (Encoding.PCM_S16BE, "PCM_16", "BIG"),
        (Encoding.PCM_F32LE, "FLOAT", "LITTLE"),
        (Encoding.MULAW, "ULAW", "FILE"),
        (Encoding.ALAW, "ALAW", "FILE"),
    ],
)
def test_headerless_audio_equals_its_wav(encoding, subtype, endian):
    raw = saved(voice(), 8000, "RAW", subtype=subtype, endian=endian)
    wav = saved(voice(), 8000, subtype=subtype)
    expected = channels_of(wav)
    assert np.allclose(
        channels_of(raw, encoding=encoding, sample_rate_hz=8000), expected, atol=1e-6
    )
    assert np.array_equal(channels_of(wav, encoding=encoding, sample_rate_hz=48000), expected)


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"", "empty"),
        (base64.b64encode(saved(chord())), "base64"),
        (b"data:audio/wav;base64," + base64.b64encode(saved(chord())), "base64"),
        (b"@recording.wav", "file name"),
        (saved(voice(), format="RAW", subtype="PCM_16"), "encoding and sample_rate"),
        (encoded(voice(), "mp4", "aac")[:9000], "cut off"),
        (saved(chord(), 4000), "4000 Hz"),
        (saved(np.zeros((9, 100))), "9 channels"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals_say_what_to_send(data, words):
    with pytest.raises(UnreadableAudio, match=words):
        heard(data)


@pytest.mark.parametrize(
    "fields",
    [
        {"encoding": "mp3", "sample_rate_hz": 8000},
        {"encoding": "mulaw"},
        {"encoding": "mulaw", "sample_rate_hz": 1},
        {"channel": 1},
        {"channel": -1},
        {"start_seconds": -1},
        {"start_seconds": 2, "end_seconds": 1},
        {"start_seconds": 99},
        {"start_seconds": 1e308},
        {"start_seconds": float("nan")},
        {"end_seconds": float("nan")},
    ],
    ids=str,
)
def test_impossible_fields(fields):
    with pytest.raises(InvalidRequest):
        headerless = {"format": "RAW", "subtype": "ULAW"} if "encoding" in fields else {}
        heard(saved(voice(), **headerless), **fields)


def test_a_part_of_every_channel():
    data = saved([hiss(3, 0.1), hiss(3, 0.1, seed=1)], subtype="FLOAT")
    part = channels_of(data, start_seconds=0.5, end_seconds=2.25)
    assert np.array_equal(part[1], hiss(3, 0.1, seed=1)[8000:36000])


@pytest.mark.parametrize("n_samples", [0, 1, 319, 321, 1600])
def test_next_to_no_samples(n_samples):
    for rate in (RATE, 44_100):
        with pytest.raises(NoSpeech):
            heard(saved(hiss(1)[:n_samples], rate))


@pytest.mark.filterwarnings("error")
def test_nan_and_infinity_become_silence():
    samples = voice().copy()
    samples[[100, 20_000, 30_000, 40_000]] = np.nan, np.inf, -np.inf, 1e38
    recording = heard(saved(samples, subtype="FLOAT"))
    assert np.isfinite(recording.speech.samples).all()
    assert recording.speech.seconds == pytest.approx(
        extract_speech_from_samples(voice()).speech.seconds, abs=0.1
    )


def test_playlists_open_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "private.mp3").write_bytes(encoded(voice(), "mp3", "libmp3lame"))
    script = b"ffconcat version 1.0\nfile private.mp3\n"
    playlist = b"#EXTM3U\n#EXT-X-TARGETDURATION:5\n#EXTINF:5,\nprivate.mp3\n#EXT-X-ENDLIST\n"
    with av.open(io.BytesIO(script)) as unrestricted:
        assert next(unrestricted.decode(audio=0)).samples
    for data in (script, playlist):
        with pytest.raises(UnreadableAudio):
            heard(data)


def test_too_long_is_refused_even_when_the_speech_comes_first():
    samples = np.concatenate([voice(), np.zeros(100 * RATE, np.float32)])
    data = saved(samples, format="FLAC")
    with pytest.raises(TooLarge, match="90 s"):
        heard(data, max_speech_s=1, max_duration_s=90)
    with pytest.raises(TooLarge):
        heard(bytes(80_001), max_duration_s=10, encoding="mulaw", sample_rate_hz=8000)
    assert heard(data, max_duration_s=90, end_seconds=20).duration_s == 20
    assert heard(data, max_duration_s=len(samples) / RATE).duration_s == len(samples) / RATE


def silent_flac(hours):
    """A few bytes for each 8 s, under a header that claims one second."""
    file = io.BytesIO()
    with av.open(file, "w", "flac") as container:
        stream = container.add_stream("flac", 8000, {"frame_size": "65535"}, layout="mono")
        frame = av.AudioFrame.from_ndarray(np.zeros((1, 65535), np.int16), "s16", "mono")
        frame.sample_rate = 8000
        for _ in range(int(hours * 3600 * 8000 / 65535)):
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    data = file.getvalue()
    return data[:22] + struct.pack(">I", 8000) + data[26:]


UNDER_A_CAP = """
import resource, sys, psutil
from app.audio.recording import AudioSource, extract_speech
from app.errors import VoxprintError
cap = psutil.Process().memory_info().vms + (200 << 20)
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
for path in sys.argv[1:]:
    try:
        extract_speech(AudioSource(open(path, "rb")), max_speech_s=120, max_duration_s=3600)
    except VoxprintError as error:
        print(error.code)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs RLIMIT_AS")
def test_hours_in_a_tiny_file_under_a_memory_cap(tmp_path):
    paths = [tmp_path / "hour", tmp_path / "hours"]
    for path, hours in zip(paths, (0.99, 3), strict=True):
        path.write_bytes(silent_flac(hours))
        assert path.stat().st_size < 50_000
    result = subprocess.run(
        [sys.executable, "-c", UNDER_A_CAP, *paths],
        capture_output=True,
        text=True,
        cwd=ROOT,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
    )
    assert result.stdout.split() == ["no_speech", "too_large"], result.stderr


def mutated(data, rng):
    data = bytearray(data)
    for _ in range(rng.integers(1, 6)):
        at = rng.integers(min(len(data), rng.choice([48, 700, 10**6])))
        n = rng.choice([1, 1, 2, 4, 40])
        new = [rng.bytes(n), b"\xff" * n, bytes(n), b""][rng.integers(4)]
        data[at : at + n] = new
    return bytes(data[: rng.integers(len(data))] if rng.random() < 0.2 else data)


@pytest.mark.filterwarnings("error")
def test_damaged_files_raise_only_our_errors_and_print_nothing(capfd):
    rng = np.random.default_rng(0)
    clip = voice()[:12_000]
    originals = [*compressed_files(clip), encoded([clip, clip], "mp4", "aac")]
    originals += [saved(clip, format=format) for format in ("AIFF", "NIST", "CAF", "AU", "OGG")]
    originals += [saved(clip, subtype="DOUBLE"), saved([clip, clip], 8000, endian="BIG")]
    outcomes = []
    for data in originals * 40:
        try:
            recording = heard(mutated(data, rng))
        except VoxprintError as error:
            outcomes.append(error.code)
        else:
            assert np.isfinite([*recording.speech.samples[::50], recording.quality.snr_db]).all()
            outcomes.append("heard")
    assert min(outcomes.count("heard"), outcomes.count("unreadable_audio")) > 50
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("rate", [8000, RATE])
def test_kept_speech_comes_back_exactly(rate):
    speech = heard(saved(voice(), rate)).speech
    data = pack(speech)
    assert np.array_equal(unpack(data, speech.band).samples, speech.samples)
    assert np.array_equal(soundfile.read(io.BytesIO(data))[0], speech.samples)


@pytest.mark.parametrize("format", ["W64", "AIFF", "AU", "NIST", "CAF"])
def test_a_header_beats_a_stated_encoding(format):
    data = saved(chord(), format=format, subtype="PCM_16")
    assert np.array_equal(
        channels_of(data, encoding="mulaw", sample_rate_hz=8000), channels_of(data)
    )


@pytest.mark.parametrize("format", ["adts", "matroska", "mp4"])
def test_aac_is_counted_without_decoding(format):
    file = io.BytesIO(encoded(np.tile(chord(), 30), format, "aac"))
    answers = [containers.lasts_longer(file, 0, limit_s, 1024 / RATE) for limit_s in (29, 31)]
    assert answers == [True, False]

import io
import wave

import numpy as np
import pytest
from scipy.io import wavfile

from inferlab.core.errors import InputError
from inferlab.core.io import audio


def pcm(frames, width, channels=1, rate=8000):
    content = io.BytesIO()
    with wave.open(content, "wb") as file:
        file.setparams((channels, width, rate, 0, "NONE", ""))
        file.writeframes(frames)
    return content.getvalue()


@pytest.mark.parametrize("width", [1, 2, 3, 4])
def test_whole_numbers_of_every_width_run_from_minus_one_to_one(width):
    values, full = [-1, -0.5, 0, 0.25], 2 ** (8 * width - 1)
    frames = b"".join(int((v + (width == 1)) * full).to_bytes(width, "little", signed=width > 1) for v in values)
    sound = audio.decode(pcm(frames, width, channels=2), "folder/a.wav")
    assert sound.samples.tolist() == [[-1, -0.5], [0, 0.25]]
    assert (sound.rate, sound.names) == (8000, ("a.wav:1", "a.wav:2"))


def test_floats_are_read_as_they_are():
    content = io.BytesIO()
    wavfile.write(content, 100, np.array([0.5, -2], np.float32))
    assert audio.decode(content.getvalue(), "a").samples.tolist() == [[0.5], [-2]]


def test_written_files_are_loud_and_never_clip():
    with wave.open(io.BytesIO(audio.encode(np.array([300, -150, np.nan]), 441))) as file:
        assert (file.getframerate(), file.getsampwidth()) == (441, 2)
        assert np.frombuffer(file.readframes(9), "<i2").tolist() == [32440, -16220, 0]
    assert not audio.decode(audio.encode(np.zeros(3), 441), "a").samples.any()


def test_a_file_cut_anywhere_is_refused_or_noted():
    content = pcm(bytes(range(40)), 2, channels=2)
    for length in range(len(content)):
        try:
            assert "ends sooner" in audio.decode(content[:length], "a.wav").notes[0]
        except InputError as error:
            assert "a.wav" in str(error) and "\n" not in str(error)


def test_recordings_are_cut_to_the_shortest_and_must_share_a_rate():
    short, long, fast = (audio.decode(pcm(bytes(n), 1, rate=r), "a") for n, r in [(4, 10), (6, 10), (4, 20)])
    both = audio.together([short, long])
    assert both.samples.shape == (4, 2) and "cut to the shortest" in both.notes[0]
    with pytest.raises(InputError, match="resample"):
        audio.together([short, fast])

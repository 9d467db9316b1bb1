from pathlib import Path

import numpy as np
import pytest
from scipy.io import wavfile
from support import validation

from inferlab.core.io import audio

RANDOM = np.random.default_rng(0)
SOURCES = np.column_stack([RANDOM.laplace(size=3000), np.sin(np.arange(3000) / 7), RANDOM.uniform(-1, 1, 3000)])
MIXED = SOURCES @ (np.eye(3) + RANDOM.uniform(0.2, 0.7, (3, 3))) / 20


def worst_match(found):
    return np.abs(np.corrcoef(SOURCES.T, found.T)[:3, 3:]).max(axis=1).min()


def heard(folder):
    return audio.together([audio.read(path) for path in sorted(Path(folder).glob("*.wav"))])


@pytest.fixture(autouse=True)
def files(private_home):
    for count in range(3):
        wavfile.write(f"{count}.wav", 8000, (MIXED[:, count] * 2**15).astype(np.int16))
    wavfile.write("all.wav", 8000, MIXED.astype(np.float32))
    wavfile.write("fast.wav", 9000, MIXED[:, 0])
    np.savetxt("mix.dat", MIXED * [1, 100, 1e4] + 5)


@pytest.mark.parametrize("names", [["0.wav", "1.wav", "2.wav"], ["all.wav"]])
def test_sound_is_separated_into_wav_files(cli, names):
    result = cli("unmix", *names, "--out", "out")
    assert result.status == 0 and result.out.startswith("W ") and "source 3" in result.out
    assert "3 channels of 3,000 samples" in result.err
    assert worst_match(heard("out").samples) > 0.995 and heard("out").rate == 8000


def test_w_is_for_the_table_as_given(cli):
    result = cli("unmix", "mix.dat", "--out", "out", "--rate", 4000, "--json").json
    sources = (np.loadtxt("mix.dat") - result["mean"]) @ np.transpose(result["unmixing"])
    assert worst_match(sources) > 0.995 and sorted(result["shapes"]) == ["flat", "flat", "peaked"]
    assert np.loadtxt("out/sources.csv", delimiter=",", skiprows=1) == pytest.approx(sources, abs=1e-6)
    assert heard("out").rate == 4000 and len(result["files"]) == 4


def test_a_piped_table_keeps_its_times_and_gaps(cli):
    lines = [f"{time},{a},{b},{'' if time == 1 else c}" for time, (a, b, c) in enumerate(MIXED)]
    result = cli("unmix", "--out", "out", stdin="\n".join(["time,a,b,c", *lines]))
    written = Path("out/sources.csv").read_text().splitlines()
    assert (written[0], written[2], len(written)) == ("time,source 1,source 2,source 3", "1,,,", 3001)
    assert "left out: 1 of 3,000" in result.err and not list(Path("out").glob("*.wav"))


def test_nothing_is_overwritten_unasked(cli):
    Path("out").mkdir()
    Path("out/source-2.wav").write_text("mine")
    assert "--overwrite" in cli("unmix", "all.wav", "--out", "out").error
    assert [path.read_text() for path in Path("out").iterdir()] == ["mine"]
    assert cli("unmix", "all.wav", "--out", "out", "--overwrite").status == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("0.wav", "one channel"),
        ("0.wav 0.wav", "copies of one signal"),
        ("0.wav fast.wav", "resample"),
        ("0.wav mix.dat", "several WAV files, or one table"),
        ("all.wav --rate 5 --out out", "its own rate"),
        ("all.wav --columns 1,2", "table's columns"),
        ("mix.dat --rate 5", "add --out"),
        ("mix.dat --columns 1", "one column"),
        ("mix.dat --sources 7", "from 2 to 3"),
        ("absent.wav", "cannot read"),
    ],
)
def test_bad_input(cli, arguments, message):
    assert message in cli("unmix", *arguments.split()).error


@pytest.mark.parametrize("method", ["extended", "bell-sejnowski"])
def test_the_course_recording(cli, method):
    folder = validation("cs229-ica")
    assert cli("unmix", *sorted(folder.glob("mixed_*.wav")), "--out", "out", "--method", method).status == 0
    given = audio.read(folder / "correct_split_0.wav").samples[:, 0]
    assert np.abs(np.corrcoef(given, heard("out").samples.T)[0, 1:]).max() > 0.99


def test_a_column_that_is_mostly_empty_is_left_out(cli):
    rows = np.random.default_rng(0).laplace(size=(300, 2))
    text = "a,b,rare\n" + "".join(f"{a},{b},{a if a > 2 else ''}\n" for a, b in rows)
    result = cli("unmix", "--json", stdin=text)
    assert result.json["channels"] == ["a", "b"] and "more than half empty" in result.err

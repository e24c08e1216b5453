import pytest

from tests.lab.corpora import shifted_voices, write


@pytest.fixture(scope="session")
def thirty_voices(tmp_path_factory):
    """Each has one short file to enrol and one to test."""
    root = tmp_path_factory.mktemp("voices")
    for name, (first, second, _) in shifted_voices(range(82, 122, 4)).items():
        write(root / name / "enrol.wav", first[:48_000])
        write(root / name / "probe.wav", second[:32_000])
    return root

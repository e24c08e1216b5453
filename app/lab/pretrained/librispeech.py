"""Fetches LibriSpeech's development sets, for users who have no corpus to calibrate on."""

from pathlib import Path

import pooch

from app.errors import SetupError

#: With their SHA-256. By Panayotov, Chen, Povey and Khudanpur, 2015; CC BY 4.0.
ARCHIVES = {
    "dev-clean.tar.gz": "76f87d090650617fca0cac8f88b9416e0ebf80350acb97b343a85fa903728ab3",
    "dev-other.tar.gz": "12661c48e8c3fe1de2c1caa4c3e135193bfb1811584f11f569dd12645aa84365",
}


def fetch_librispeech(base_url: str, cache: Path, scratch: Path) -> Path:
    """The corpus, unpacked in `scratch`. The archives stay in `cache` for the next time."""
    for name, sha256 in ARCHIVES.items():
        url, unpack = f"{base_url.rstrip('/')}/{name}", pooch.Untar(None, str(scratch.resolve()))
        try:
            pooch.retrieve(url, sha256, name, cache, unpack, progressbar=True)
        except (OSError, ValueError) as error:
            raise SetupError(
                f"Could not download {url}: {' '.join(str(error).split())} Check the network and "
                "the disk (VOXPRINT_LIBRISPEECH_URL names a mirror), or give --calibrate a corpus."
            ) from None
    return scratch / "LibriSpeech"

import pkgutil
import subprocess
import sys

from tests.real_speech import ROOT


def test_every_benchmark_still_imports():
    """Nothing else would notice when a name that one of them uses is changed."""
    names = [f"benchmarks.{each.name}" for each in pkgutil.iter_modules([str(ROOT / "benchmarks")])]
    assert len(names) > 10
    subprocess.run([sys.executable, "-c", f"import {', '.join(names)}"], cwd=ROOT, check=True)

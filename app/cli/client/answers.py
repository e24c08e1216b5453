"""What the client commands share in reporting the service's answers."""

from collections.abc import Mapping
from typing import Any

Answer = Mapping[str, Any]

REJECTED_EXIT_CODE = 1


def decision_facts(answer: Answer) -> dict[str, object]:
    quality = answer["quality"]
    rate = f"{100 * answer['false_accept_rate']:.2g}%".replace("1e+02", "100")
    estimate = ", extrapolated" if answer["extrapolated"] else ""
    return {
        "Threshold": f"{answer['threshold']:.2f} (passed by {rate} of strangers{estimate})",
        "Model": answer["model"],
        "Speech": f"{answer['speech_seconds']:.1f} s, {quality['band']} band, "
        f"SNR {quality['snr_db']:.0f} dB",
        "Heard": f"Only up to {answer['end_seconds']:.0f} s" if answer["cut_short"] else None,
        "Why": answer["detail"],
        "Advice": quality["advice"],
    }

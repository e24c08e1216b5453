"""Keeps a calibration that was fitted without shared conditions on the safe side."""

from pathlib import Path

import numpy as np

from app.models.registry import SHIPPED, read_description
from app.scoring.calibration import CALIBRATION_FILE, BandTables, Calibration

# For a network we know nothing of, the shipped one that conditions move the most.
_REFERENCES = {"neural": "neural-0.1"}


def made_safe(calibration: Calibration, reference: Calibration) -> Calibration:
    """With `reference`'s allowance for shared conditions in each band that has none."""
    if calibration.covers_shared_conditions:
        return calibration
    bands = {
        band: _borrowing(tables, reference.bands[band])
        for band, tables in calibration.bands.items()
    }
    return calibration.model_copy(update={"bands": bands, "is_outdated": True})


def shipped_like(folder: Path) -> Calibration:
    """The calibration of the shipped model of the same kind as a folder's."""
    kind, _ = read_description(folder)
    path = SHIPPED / _REFERENCES.get(kind, kind) / CALIBRATION_FILE
    return Calibration.model_validate_json(path.read_bytes())


def _borrowing(tables: BandTables, reference: BandTables) -> BandTables:
    if tables.exposure_weight is not None:
        return tables
    median, anchor = np.array(tables.impostor_median), np.array(tables.impostor_anchor)
    margin = max(reference.shared_margin, 0)
    rise = margin * (anchor - median)
    return tables.model_copy(
        update={
            "impostor_median": (median + rise).tolist(),
            "impostor_anchor": (anchor + rise).tolist(),
            "exposure_weight": reference.exposure_weight,
            "degradation_index": reference.degradation_index,
            "shared_margin": margin,
        }
    )

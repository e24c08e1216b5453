"""What the second paper's two models share: mel cepstra in, and a dot product out."""

from typing import Self

from pydantic import Field, model_validator

from app.arrays import Floats
from app.audio.speech import Band, Speech
from app.errors import SetupError
from app.features.mel import log_mel, mel_cepstra
from app.models.classical import Background, ClassicalModel, Parameters, at_own_rate
from app.models.compensation import compensate


class MelParameters(Parameters):
    #: Counted from c1.
    n_cepstra: int = Field(default=29, ge=1)
    #: Put c0, which follows the loudness from frame to frame, before them.
    loudness: bool = True
    wide_bands: int = Field(default=40, ge=2, le=80)
    narrow_bands: int = Field(default=32, ge=2, le=64)
    frame_ms: float = Field(default=25, ge=20, le=80)
    #: The share of a recording's mean cepstrum to take away. It holds both voice and microphone.
    mean_removal: float = Field(default=0.5, ge=0, le=1)

    @model_validator(mode="after")
    def _has_enough_bands(self) -> Self:
        if self.n_cepstra >= min(self.wide_bands, self.narrow_bands):
            raise ValueError("n_cepstra must be less than wide_bands and narrow_bands")
        return self


class MelModel[M: MelParameters](ClassicalModel[M]):
    """Without compensation, the score is the paper's: the probe's frames against the model.

    With it, the probe is modelled too, and the score is the cosine between the two models.
    """

    is_linear = True

    def frame_terms(self, statistics: Floats, background: Background) -> Floats:
        """What to multiply `supervector` by, for these frames' mean log-likelihood ratio.

        Only a recipe without compensation needs it.
        """
        raise SetupError(f"The {self.KIND} model needs a nuisance_rank above 0.")

    def voiceprint(self, statistics: Floats, band: Band) -> Floats:
        background = self.background(band)
        vector = self.supervector(statistics, background, self.parameters)
        return compensate(vector, background) if self.parameters.nuisance_rank else vector

    def probe(self, statistics: Floats, band: Band) -> Floats:
        if self.parameters.nuisance_rank:
            return self.voiceprint(statistics, band)
        return self.frame_terms(statistics, self.background(band))

    def score(self, probe: Floats, voiceprints: Floats) -> Floats:
        return voiceprints @ probe


def cepstra_of(speech: Speech, parameters: MelParameters) -> Floats:
    """The mel cepstra of the speech's own band, a frame every 10 ms."""
    n_bands = parameters.wide_bands if speech.band is Band.WIDE else parameters.narrow_bands
    samples, options = at_own_rate(speech, n_bands=n_bands, frame_ms=parameters.frame_ms)
    cepstra = mel_cepstra(log_mel(samples, options), parameters.n_cepstra + 1)
    if not parameters.loudness:
        cepstra = cepstra[:, 1:]
    return cepstra - parameters.mean_removal * cepstra.mean(axis=0)

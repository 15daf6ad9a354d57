"""Structural similarity (Wang, Bovik, Sheikh and Simoncelli 2004)."""

from typing import Literal

from fusekit.metrics import Comparison, Metric

# The side of each window, and the σ of the Gaussian one.
SIDES, SIGMA = {"gaussian": 11, "uniform": 7}, 1.5


class Ssim(Metric):
    """Structural similarity to the truth, which is 1 at best, averaged over the channels."""

    name = "ssim"
    symbol = "SSIM"
    full_reference = True

    window: Literal["gaussian", "uniform"] = "gaussian"
    """The authors' 11×11 Gaussian, or scikit-image's default: 7×7, with sample covariances."""

    def score(self, comparison: Comparison) -> float | None:
        if comparison.truth is None or min(comparison.format.shape) < SIDES[self.window]:
            return None
        from skimage.metrics import structural_similarity

        low, high = comparison.source_range
        return float(
            structural_similarity(
                comparison.colours(comparison.fused).astype(float) - low,
                comparison.colours(comparison.truth).astype(float) - low,
                data_range=high - low,
                channel_axis=-1,
                gaussian_weights=self.window == "gaussian",
                sigma=SIGMA,
                use_sample_covariance=self.window == "uniform",
            )
        )

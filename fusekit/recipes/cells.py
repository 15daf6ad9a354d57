"""The resolution at which a recipe solves its labels."""

from pydantic import BaseModel, ConfigDict, Field


class Cells(BaseModel):
    """Labels are solved on square cells, as small as these limits and the memory budget allow."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    # The smallest side, in pixels.
    size: int = Field(1, ge=1, le=256)
    # The most cells, which bounds the solver's time; 0 for no limit.
    count: int = Field(0, ge=0, le=10**12)
    # A picture that would need larger cells than this is solved in regions; 0 for only slides.
    largest: int = Field(0, ge=0, le=256)
    # Cells of at least this side are measured on frames of half the size; 0 for never.
    halve_from: int = Field(0, ge=0, le=256)
    # Whether seams found on cells are then solved again at full resolution.
    refine: bool = True

"""What a recipe does with the scene that its labels describe."""

from pydantic import BaseModel, ConfigDict


class SceneWork(BaseModel):
    """Both need photographs of a surface, so neither is done on optical sections."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    # Whether to find outlines to the pixel, and to hide and unveil the far side along them.
    outlines: bool = False
    # Whether to warn of a band of the subject that is sharp in no frame.
    gaps: bool = False

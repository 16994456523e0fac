"""The one word that sums up a picture, on its card and above its panel."""

from enum import Enum


class State(Enum):
    WAITING = "Waiting"
    LEVELLED = "Levelled"
    ALREADY_LEVEL = "Measured level"
    LEFT = "Left as shot"
    ORIENTED = "Oriented"
    NO_POSITION = "No position"
    NO_DIRECTION = "No direction"
    CHECK = "Check this"
    ADJUSTED = "Adjusted"
    EXPORTED = "Exported"
    FAILED = "Failed"
    MISSING = "Missing"

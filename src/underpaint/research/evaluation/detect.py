"""Steganalysis. Every table has a positive control, because a detector that learned nothing also scores 50%."""

from underpaint.research.evaluation.detect_colorize import detect_in_colorizations
from underpaint.research.evaluation.detect_hide import detect_in_color_covers, detect_in_gray_covers
from underpaint.research.evaluation.experiment import Parts

# The part names are values of `--only`.
PARTS: Parts = {"colorize": detect_in_colorizations, "hide": detect_in_color_covers, "grey": detect_in_gray_covers}

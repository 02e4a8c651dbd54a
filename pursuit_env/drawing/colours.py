"""The colours. Hue alone never carries a meaning: the belief rises in lightness, and each symbol has its shape."""

Colour = tuple[int, int, int]

PAPER, PANEL, INK = (9, 17, 30), (30, 44, 66), (4, 9, 18)
TEXT, QUIET_TEXT, FAINT = (236, 241, 247), (156, 172, 194), (84, 99, 122)
LAND, HATCH, COAST = (92, 84, 74), (80, 73, 65), (168, 154, 130)
ATTACKER, TARGET, SONAR = (255, 255, 255), (240, 96, 40), (255, 196, 64)
WAKE, OLD_WAKE, GAUGE = (214, 230, 246), (126, 152, 184), (86, 180, 233)

# Open water, then eleven steps of about equal lightness.
BELIEF = (
    (13, 32, 60), (19, 48, 88), (24, 65, 114), (26, 84, 136), (24, 105, 150), (24, 126, 156),
    (34, 147, 156), (64, 167, 150), (110, 186, 138), (162, 203, 124), (212, 219, 116), (255, 238, 140),
)  # fmt: skip

"""How every chart looks. Use only these colours: each has a counterpart for dark mode."""

WIDTH = 380
"""In points. A phone shows a chart at about this size, so its text stays legible there."""
FONT_SIZE, SMALL = 11.5, 10.5

PAPER, INK, MUTED, FAINT, GRID = "#fffffe", "#1c2128", "#59626d", "#a5adb6", "#e1e4e8"
BLUE, ORANGE, SKY, BROWN = "#0072b2", "#c85200", "#3f9fd6", "#7a4a28"
GREEN, PURPLE, GOLD = "#008566", "#a8508a", "#b98200"
MINT, PINK = "#7cc7b1", "#dba6c9"
POOLS, OTHERS = (BLUE, ORANGE, SKY, BROWN), (GREEN, PURPLE, GOLD, INK, MUTED)
"""After Okabe and Ito's palette, which colour-blind readers can tell apart. A pool's colour means nothing else."""
PALE = (FAINT, MINT, PINK)
"""Text on these is set in ink."""
MARKERS = ("o", "s", "D", "^", "v", "P", "X")
DARK = {
    PAPER: "#14171b",
    INK: "#e8eaed",
    MUTED: "#a3abb5",
    FAINT: "#68717c",
    GRID: "#30363d",
    BLUE: "#5cb3ec",
    ORANGE: "#f5954f",
    SKY: "#a6d8f5",
    BROWN: "#c9a284",
    GREEN: "#3cc6a0",
    PURPLE: "#dd93c2",
    GOLD: "#e8c547",
    MINT: "#24705c",
    PINK: "#7f4f6f",
}

"""The stated limits on input. Each is well above real use, and past it the refusal is quick."""

FILE_BYTES = 1024**3
"""The size of one table's file, after unpacking."""
CELLS = 200_000_000
COLUMNS = 20_000
TEXT_CHARACTERS = 2_000_000
"""The length of one cell."""
NESTING = 50
"""Levels of JSON or YAML."""
CONFIG_BYTES = 1024**2
CONFIG_VALUES = 100_000
"""The number of values in a config, with every YAML alias written out."""
PATTERN_SECONDS = 1
"""The time to search one reply with a user's `pattern`."""
PATTERN_REPEATS = 100_000
TEMPLATE_STEPS = 200_000
"""The turns of loops and the calls in one rendering of a template."""
PROMPT_CHARACTERS = 20_000_000
SHEET_ITEMS = 100_000
REPLY_BYTES = 8 * 1024**2
"""The size of one reply from a judge."""
REPEATS = 100
"""The number of times that one call is made, or was recorded."""
RANKED_RESPONSES = 50
"""The number of responses in one ranking."""
GROUPS = 1_000
"""The number of groups that `by` makes."""
CRITERIA = 30
"""The number of criteria in one run."""

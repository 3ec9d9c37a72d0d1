"""How were the labelled items chosen from all the items, and which figures hold for all items as a result?

`decide.py` gives each pool a `Selection` (`selection.py`): a sampling weight for each item, and the figures that its
design cannot support. `by_verdict.py`, `by_label.py`, `by_group.py` and `rechecked.py` each handle one design. After
the analyses have run, `widening.py` widens intervals for what the labels cannot show, and `withholding.py` empties the
figures that would mislead.
"""

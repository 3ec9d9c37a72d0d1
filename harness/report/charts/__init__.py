"""Charts, as SVG. `canvas`, `lettering`, `style` and `svg` serve them all; each other file draws one kind."""

"""One drawing routine, `picture.draw`, for `render()`, the window and the GIF. Only `screen` needs pygame."""

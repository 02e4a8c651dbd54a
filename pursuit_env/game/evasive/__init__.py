"""The evasive target: it hears, believes, grades the threat, and plans. See docs/reference/evasive.md."""

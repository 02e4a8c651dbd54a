"""The evasive target: it hears, believes, grades the threat, and plans for its best goal. See docs/evasive.md."""

"""The experiments of Daley's thesis: the sweep files, the tables made from them, and the verdicts on its claims."""

from ..evaluation.workers import open_workers as open_workers

from ..evaluation.intervals import mean_interval as mean_interval

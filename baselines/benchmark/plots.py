from ..evaluation.plots import figure as figure

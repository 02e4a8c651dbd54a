from ..training.tuning.pegasus import pegasus as pegasus

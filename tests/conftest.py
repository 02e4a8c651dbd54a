import os

# Before numpy or torch is imported: the tests run side by side, and their arrays are small.
for variable in "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS":
    os.environ.setdefault(variable, "1")

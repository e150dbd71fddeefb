"""The seeds that CI runs. Each list takes one or two minutes on two cores."""

COUNT = 500

SEEDS = range(COUNT)
# The GPU accelerator compiles its kernels for each graph.
DEVICE_SEEDS = range(200)

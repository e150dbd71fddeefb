"""The seeds that CI runs. Each list takes one or two minutes on two cores."""

COUNT = 500

# Graphs that meet a rare fault of a runtime: empty operands, scales by channel, uneven strides, and copies of levels.
RARE = [20001175, 20002521, 20002636, 20003227, 20003960, 20004370, 20004420, 20005055, 20005326, 30006787]

# Graphs on which LiteRT mishandles memory: a skipped copy, a loop's empty output, a write past an empty buffer.
MEMORY = [45001542, 46009654, 47000232]

# Graphs that meet a fault of a fusion or of oneDNN.
FUSED = [37001038, 38003057, 38004764, 40007958, 40009386, 42005672, 48008981, 50004676, 72006172]

# Graphs with infinities, or with images and shapes that are empty.
EXTREME = [50004717, 51009480, 52003096, 53009296, 54000998, 92003656]

SEEDS = [*range(COUNT), *RARE, *MEMORY, *FUSED, *EXTREME]

# Graphs that meet a fault of a device.
DEVICE_FAULTS = [54000195, 55001437, 55001769, 57000726, 76001558, 76003756, 76003987, 77000478, 78000905]
# Graphs that meet the GPU's inexact sine and tanh.
DEVICE_TAILS = [89002695, 89005678, 91005474]
# The GPU accelerator compiles its kernels for each graph.
DEVICE_SEEDS = [*range(200), *DEVICE_FAULTS, *DEVICE_TAILS]

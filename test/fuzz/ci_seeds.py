"""The seeds that CI runs, which take about a minute on two cores."""

COUNT = 500

# These meet a runtime's fault that the target's page of the manual lists, and whose remedy would slow ordinary models.
KNOWN_FAULTS = {
    132: "LiteRT: a reversal of empty rows",
    205: "LiteRT: the root of infinity plus a small constant",
    305: "ONNX Runtime: a reshape of an empty tensor by both 0 and -1",
}

SEEDS = [seed for seed in range(COUNT) if seed not in KNOWN_FAULTS]

"""HDF5 files in each of the forms that h5py writes, and Keras files that have been edited."""

import json
from pathlib import Path

import h5py
import numpy as np

FORMS = {
    "earliest": ({}, {}),
    "latest": ({"libver": "latest"}, {}),
    "ordered": ({"track_order": True}, {}),
    "compressed": ({}, {"compression": "gzip", "shuffle": True, "chunks": (2, 3, 2)}),
    "checksummed": ({}, {"compression": "gzip", "shuffle": True, "fletcher32": True, "chunks": (2, 3, 2)}),
    "newly compressed": ({"libver": "v110"}, {"compression": "gzip", "shuffle": True, "chunks": (2, 3, 4)}),
    "compressed whole": ({"libver": "latest"}, {"compression": "gzip", "chunks": (5, 7, 30)}),
    "paged": ({"libver": "latest"}, {"compression": "gzip", "chunks": (1, 1, 1)}),
    "chunked": ({"libver": "latest"}, {"chunks": (2, 3, 4)}),
}


def save_hdf5(form, folder):
    """The counts are large enough for trees of several levels, and heaps with indirect blocks."""
    path, (file_options, dataset_options) = Path(folder) / "file.h5", FORMS[form]
    cube = np.arange(5 * 7 * 30, dtype=np.float32).reshape(5, 7, 30)
    with h5py.File(path, "w", **file_options) as file:
        file.create_dataset("a/b/cube", data=cube, **dataset_options)
        file["count"] = np.int64(-7)
        file["soft"] = h5py.SoftLink("/a")
        file["outside"] = h5py.ExternalLink("other.h5", "/")
        for i in range(3000):
            file[f"member {i} {'x' * 200}"] = file["count"]
        for i in range(40):
            file.attrs[f"text{i}"] = f"blå {i}"
        file.attrs["long"] = "é" * 100_000
        file.attrs["fixed"] = np.array([f"name{i}".encode() for i in range(1000)])
        file.attrs["empty"] = []
    return {"path": path, "cube": cube}


def as_standalone_keras(path):
    """Rewrites a Sequential `.h5` as Keras 2.1 wrote it: a bare list of layers, no InputLayer, and byte strings."""
    with h5py.File(path, "r+") as file:
        layers = json.loads(file.attrs["model_config"])["config"]["layers"][1:]
        file.attrs["model_config"] = np.bytes_(json.dumps({"class_name": "Sequential", "config": layers}))
        file.attrs["keras_version"] = np.bytes_("2.1.6")
        for group in file["model_weights"].values():
            names = [name.encode() for name in group.attrs.pop("weight_names")]
            for i, name in enumerate(names):
                group.attrs[f"weight_names{i}"] = np.array([name])


def edit_config(path, old, new):
    with h5py.File(path, "r+") as file:
        assert old in file.attrs["model_config"]
        file.attrs["model_config"] = file.attrs["model_config"].replace(old, new, 1)

import type { Format } from "../descriptor.js";

const reading = () => import("./read/index.js");
const HDF5 = "\x89HDF";

export const keras: Format<"keras"> = {
  name: "keras",
  label: "Keras",
  extensions: ["keras", "h5", "hdf5"],
  detection: {
    // An HDF5 file may open with a block of the user's own.
    hasMagic: (head) => head.startsWith(HDF5) || head.startsWith(HDF5, 512),
    archive: { mainFile: "config.json", parts: ["model.weights.h5"] },
  },
  reader: async () => (await reading()).readKeras,
  sourceOps: { name: "Keras", list: async () => (await reading()).supportedOps },
};

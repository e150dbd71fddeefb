import { savedModelTarget as target } from "../../src/formats/tensorflow/write/index.js";
import { replayAll } from "./suite.js";

replayAll("a SavedModel with fixed sizes", { format: "savedmodel", target, dynamic: false }, /ragged/);
replayAll("a SavedModel with dynamic sizes", { format: "savedmodel", target, dynamic: true }, /ragged/);

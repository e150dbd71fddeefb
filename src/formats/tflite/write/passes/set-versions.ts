/**
 * Sets each operator's version, as TensorFlow's converter would. It tells an older runtime that it lacks a feature, so
 * that it refuses the file, and neither ignores an option nor ends the process.
 *
 *   FULLY_CONNECTED that keeps its operand's axes   →   version 5
 */
import { subgraphPass } from "../../operators/edit.js";
import { versionOf } from "../versions.js";

export const setVersions = subgraphPass("set versions", (editor) => {
  for (const operator of editor.operators) {
    const { version } = versionOf(operator);
    if (version !== operator.version) editor.update(operator, { version });
  }
});

import { join } from "node:path";
import { scratch } from "../harness/files.js";
import { python } from "../harness/python.js";

let made: Promise<string> | undefined;

/** The path of one of the models of small_models.py, which are made once. */
export async function smallModel(name = ""): Promise<string> {
  if (!made) {
    const folder = scratch();
    made = python("small_models.make", folder).then(() => folder);
  }
  return join(await made, name);
}

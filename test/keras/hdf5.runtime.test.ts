import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { openHdf5 } from "../../src/formats/keras/hdf5/object.js";
import { scratch } from "../harness/files.js";
import { python } from "../harness/python.js";

test.each([
  "earliest",
  "latest",
  "ordered",
  "compressed",
  "checksummed",
  "newly compressed",
  "compressed whole",
  "paged",
  "chunked",
])("reads the %s form of HDF5 as h5py wrote it", async (form) => {
  const { path, cube } = await python("keras_cases.containers.save_hdf5", form, scratch());
  const root = openHdf5(readFileSync(path));

  const { type, shape, bytes } = root.get("a/b/cube").dataset();
  expect([type, shape, [...bytes]]).toEqual([{ kind: "float", size: 4 }, [5, 7, 30], [...cube.bytes()]]);
  const members = root.names().filter((name) => name.startsWith("member"));
  expect(new Set(members.map((name) => Number(name.split(" ")[1]))).size).toBe(3000);
  expect(Buffer.from(root.get(members[2999]).dataset().bytes).readBigInt64LE()).toBe(-7n);
  expect([root.get("soft"), root.get("outside"), root.get("a/none")]).toEqual([undefined, undefined, undefined]);

  expect(root.strings("text39")).toEqual(["blå 39"]);
  expect(root.strings("long")).toEqual(["é".repeat(100_000)]);
  expect(root.strings("fixed")).toEqual(Array.from({ length: 1000 }, (_, i) => `name${i}`));
  expect([root.strings("empty"), root.strings("none")]).toEqual([[], undefined]);
});

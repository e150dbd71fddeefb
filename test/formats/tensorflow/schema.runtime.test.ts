import { expect, test } from "vitest";
import * as generated from "../../../src/formats/tensorflow/schema/generated/tensorflow_pb.js";
import { python } from "../../harness/python.js";

const schema = { ...generated };

/** Our messages that nothing else of ours holds, with TensorFlow's names for them. */
const roots = {
  SavedModel: "SavedModel",
  GraphDef: "GraphDef",
  FunctionDef: "FunctionDef",
  FunctionHeader: "FunctionDef",
  AttrValue: "AttrValue",
  SavedObjectGraph: "SavedObjectGraph",
  TrackableObjectGraph: "TrackableObjectGraph",
  BundleHeaderProto: "BundleHeaderProto",
  BundleEntryProto: "BundleEntryProto",
};

test("every field has TensorFlow's name, number and type", async () => {
  const theirs = await python("tf_schema.describe", Object.values(roots));
  const seen = new Set<string>();
  const compare = (message, name: string) => {
    if (seen.has(`${message.typeName} ${name}`)) return;
    seen.add(`${message.typeName} ${name}`);
    for (const { proto, ...field } of message.fields) {
      const [label, other] = [`${name}.${field.name}`, theirs[name][field.name]];
      expect([proto.number, proto.label], label).toEqual([other?.number, other?.label]);
      // A message that is decoded on demand is declared as bytes.
      if (!(other.message && field.scalar === 12)) expect(proto.type, label).toBe(other.type);
      for (const value of field.enum?.values ?? []) expect(value.number, value.name).toBe(other.values[value.name]);
      if (field.message) compare(field.message, other.message);
    }
  };
  for (const [ours, name] of Object.entries(roots)) compare(schema[`${ours}Schema`], `tensorflow.${name}`);

  const compared = new Set([...seen].map((pair) => pair.split(" ")[0]));
  const declared = Object.values(schema).filter((item) => item.kind === "message");
  expect(declared.map(({ typeName }) => typeName).filter((name) => !compared.has(name))).toEqual([]);
});

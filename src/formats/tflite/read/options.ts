/** An operator's options, as a record that notices which of its fields are read. */
import { refuse } from "../../../graph/errors.js";
import { Tracked } from "../../reading/tracked.js";
import type { Decoder } from "../flatbuffer/decoder.js";
import { type Decoded, int32, slotsIn, table, vector } from "../flatbuffer/fields.js";
import { type Builtin, builtins, type OptionFields } from "../schema/builtins.js";
import type { FileOperator, ModelFile } from "../schema/decode.js";

/** The fields that no translator has to look at. */
const HARMLESS = new Set([
  // They repeat the types of the operator's tensors.
  ...["inDataType", "outDataType", "outputType", "outType", "idxOutType", "keyDtype", "valueDtype"],
  // They repeat the number of its tensors, or their shapes.
  ...["numSplits", "valuesCount", "num", "depthMultiplier"],
  // They choose among integer kernels for one function, which is read as a function of floats.
  ...["asymmetricQuantizeInputs", "quantizedBiasType", "potScaleInt16"],
  // It turns a bad input into an error.
  "validateIndices",
  // They let a runtime put a kernel of its own in place of a composite's subgraph.
  ...["name", "version", "compositeAttributes", "compositeAttributesFormat"],
]);

const KNOWN_TABLES = new Set(Object.values(builtins).map(([, { union, type }]) => `${union} ${type}`));

/** Reads any table as the numbers of the slots that it fills. */
const anyTable = {
  ...table({ slots: vector(int32) }),
  read: (decoder: Decoder, at: number) => ({ slots: slotsIn(decoder, at) }),
};

/** Refuses fields from a newer schema: those behind the last one that we know, and those of a table that we do not. */
function refuseNewerFields(operator: FileOperator, name: Builtin): void {
  const [, own] = builtins[name];
  const given = [
    { union: 1, type: operator.builtinOptionsType, read: operator.builtinOptions },
    { union: 2, type: operator.builtinOptions2Type, read: operator.builtinOptions2 },
  ];
  for (const { union, type, read } of given) {
    const isOwn = union === own.union && type === own.type;
    // Runtimes pass over the table of another op.
    if (type === 0 || (!isOwn && KNOWN_TABLES.has(`${union} ${type}`))) continue;
    const known = isOwn ? Object.keys(own.fields).length : 0;
    const newer = read(anyTable).slots.find((slot) => slot >= known);
    if (newer !== undefined) refuse(`field ${newer} of its options is from a newer schema, and is not supported`);
  }
}

export class Options<Name extends Builtin> {
  /** Reading a field marks it as read. */
  readonly fields: Decoded<OptionFields<Name>>;
  private readonly tracked: Tracked<unknown>;

  constructor(
    file: ModelFile,
    operator: FileOperator,
    private readonly name: Name,
  ) {
    refuseNewerFields(operator, name);
    const decoded = file.options(operator, name);
    this.tracked = new Tracked("option", new Map(Object.entries(decoded)));
    this.fields = new Proxy(decoded, { get: (_, field) => this.tracked.get(String(field)) });
  }

  ignore(...fields: string[]): void {
    this.tracked.ignore(...fields);
  }

  /** A field at its default is one that the file leaves out. */
  refuseUnread(): void {
    const defaults: Readonly<Record<string, unknown>> = builtins[this.name][1].absent;
    this.tracked.refuseUnread((field, value) => value === defaults[field] || HARMLESS.has(field));
  }
}

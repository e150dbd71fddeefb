/** Lookup tables. They are filled while the model is read, and each lookup takes their contents as constants. */

import type { DType } from "../../../../graph/dtype.js";
import { ensure, refuse } from "../../../../graph/errors.js";
import type { Value } from "../../../../graph/graph.js";
import { indices } from "../../../../graph/shape.js";
import { type Element, Tensor } from "../../../../graph/tensor.js";
import { lastRows } from "../../../../ops/features/key-rows.js";
import { lookUp } from "../../../../ops/recipes/tables.js";
import { concatTensors } from "../../../../ops/slicing.js";
import { takeAlong } from "../../../../ops/strided.js";
import { type Context, Handle, type Translator, type Translators, writing } from "../translator.js";
import { readVocabulary } from "./vocabulary.js";

/** keys [n] and values [n, …] */
interface Entries {
  readonly keys: Tensor;
  readonly values: Tensor;
}

class Table extends Handle {
  entries: Entries | undefined;

  constructor(
    name: string,
    readonly keyType: DType,
    readonly valueType: DType,
    readonly valueShape: readonly number[],
    /** The keys that mark a dense table's empty and deleted slots in its checkpoint. */
    readonly markers: readonly Element[],
  ) {
    super(name);
  }

  get filled(): Entries {
    return this.entries ?? refuse(`nothing fills the table "${this.name}" when the model is loaded`);
  }

  fill({ keys, values }: Entries): void {
    ensure(keys.dtype === this.keyType && values.dtype === this.valueType, "the entries do not have the table's types");
    const flat = { keys: keys.reshape([keys.size]), values: values.reshape([keys.size, ...this.valueShape]) };
    this.entries = this.markers.length ? without(flat, this.markers) : flat;
  }
}

function without({ keys, values }: Entries, dropped: Iterable<Element>): Entries {
  const gone = new Set(dropped);
  const rows = indices(keys.size).filter((row) => !gone.has(keys.data[row]));
  return { keys: takeAlong(keys, 0, rows), values: takeAlong(values, 0, rows) };
}

const fixed = (value: Value): Tensor => value.constant ?? refuse("a table's entries are computed when the model runs");

/** A mutable table starts empty. A dense one takes its markers as inputs. */
function creating(mutable: boolean): Translator {
  return (node) => {
    const { attrs, inputs } = node;
    if (inputs.some((marker) => marker.rank > 0)) refuse("the table's keys are vectors");
    const markers = inputs.map((marker) => fixed(marker).data[0]);
    const keyType = attrs.dtype("key_dtype");
    const valueType = attrs.dtype("value_dtype");
    const valueShape = attrs.shape("value_shape") ?? [];
    return node.shared((name) => {
      const table = new Table(name, keyType, valueType, valueShape, markers);
      if (mutable) table.fill({ keys: Tensor.of(keyType, [0], []), values: Tensor.of(valueType, [0], []) });
      return table;
    });
  };
}

function changing(change: (table: Table, node: Context) => Entries): Translator {
  return writing((node: Context) => {
    if (!node.initializing)
      refuse(
        "a call changes a table, and converted models keep no state",
        "Export a signature that only looks keys up",
      );
    const table = node.handle(0, Table);
    table.fill(change(table, node));
    return [];
  });
}

const given = (node: Context): Entries => ({ keys: fixed(node.tensor(1)), values: fixed(node.tensor(2)) });

function inserted(table: Table, node: Context): Entries {
  const added = given(node);
  const old = without(table.filled, added.keys.data);
  const join = (parts: Tensor[]) =>
    concatTensors(
      parts.map((x) => x.reshape([x.size])),
      0,
      [parts[0].size + parts[1].size],
    );
  return { keys: join([old.keys, added.keys]), values: join([old.values, added.values]) };
}

function fromFile(table: Table, node: Context): Entries {
  const { attrs, folder } = node;
  const file = String(fixed(node.tensor(1)).data[0]);
  return readVocabulary(folder.read(file), file, {
    key: { index: attrs.int("key_index"), dtype: table.keyType },
    value: { index: attrs.int("value_index"), dtype: table.valueType },
    delimiter: attrs.string("delimiter", "\t"),
    size: Number(attrs.bigint("vocab_size", -1n)),
    offset: attrs.bigint("offset", 0n),
  });
}

const bothVersions: Translators = {
  HashTable: creating(false),
  MutableHashTable: creating(true),
  MutableHashTableOfTensors: creating(true),
  MutableDenseHashTable: creating(true),
  InitializeTable: changing((_, node) => given(node)),
  InitializeTableFromTextFile: changing(fromFile),
  LookupTableImport: changing((_, node) => given(node)),
  LookupTableInsert: changing(inserted),
  LookupTableFind(node) {
    const { keys, values } = node.handle(0, Table).filled;
    return lookUp(node.b, node.tensor(1), keys, values, node.tensor(2));
  },
  LookupTableSize: (node) => node.b.scalar(lastRows(node.handle(0, Table).filled.keys).length),
};

export const tableTranslators: Translators = {
  ...bothVersions,
  ...Object.fromEntries(Object.entries(bothVersions).map(([op, translate]) => [`${op}V2`, translate])),
  LookupTableRemoveV2: changing((table, node) => without(table.filled, fixed(node.tensor(1)).data)),
};

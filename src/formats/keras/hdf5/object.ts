// The part of HDF5 that h5py writes for Keras. The C library is not used, because damaged files make it loop forever.
import { Cursor, damaged, unreadable } from "./cursor.js";
import { type Datatype, readData, readDataspace, readDatatype } from "./dataset.js";
import { eachBlock, fractalHeap, isDefined, treeLeaves, treeRecords } from "./trees.js";

const SIGNATURE = [0x89, 0x48, 0x44, 0x46, 0x0d, 0x0a, 0x1a, 0x0a];

const MESSAGE = {
  dataspace: 1,
  linkInfo: 2,
  datatype: 3,
  link: 6,
  layout: 8,
  filters: 11,
  attribute: 12,
  continuation: 16,
  symbolTable: 17,
  attributeInfo: 21,
};

const padded = (size: number) => Math.ceil(size / 8) * 8;

export const isHdf5 = (bytes: Uint8Array) => SIGNATURE.every((byte, i) => bytes[i] === byte);

/** Returns the root group. */
export function openHdf5(bytes: Uint8Array): Hdf5Object {
  if (!isHdf5(bytes)) throw damaged("its weights are not an HDF5 file");
  const superblock = new Cursor(bytes, SIGNATURE.length);
  const version = superblock.uint(1);
  if (version > 3) throw unreadable(`superblock version ${version}`);
  if (superblock.skip(version < 2 ? 4 : 0).uint(2) !== 0x0808) throw unreadable("addresses that are not 8 bytes long");
  const end = superblock.skip([9, 13, 1, 1][version] + 16).uint(8);
  if (end > bytes.length) throw damaged(`it is cut short, at ${bytes.length} of ${end} bytes`);
  return new Hdf5Object({ bytes, heaps: new Map() }, superblock.skip(version < 2 ? 16 : 0).uint(8));
}

interface File {
  readonly bytes: Uint8Array;
  /** The global heaps read so far, by address. They hold the strings of variable length. */
  readonly heaps: Map<number, Map<number, Uint8Array>>;
}

export interface Dataset {
  readonly type: Datatype;
  readonly shape: readonly number[];
  readonly bytes: Uint8Array;
}

/** A group or a dataset. Links to other files are never followed. */
export class Hdf5Object {
  private readonly header: { type: number; body: Uint8Array }[];
  private members?: Map<string, Hdf5Object | number>;

  constructor(
    private readonly file: File,
    readonly address: number,
  ) {
    this.header = readHeader(file.bytes, address);
  }

  names(): string[] {
    return [...this.links().keys()];
  }

  get(path: string): Hdf5Object | undefined {
    const names = path.split("/").filter((name) => name !== "");
    return names.reduce<Hdf5Object | undefined>((group, name) => group?.member(name), this);
  }

  attributeNames(): string[] {
    return this.attributes().map(({ name }) => name);
  }

  /** The strings of an attribute. h5py stores an empty list as floats. */
  strings(name: string): string[] | undefined {
    const attribute = this.attributes().find((each) => each.name === name);
    if (!attribute) return undefined;
    const { rest, typeSize, spaceSize } = attribute;
    const type = readDatatype(new Cursor(rest.take(typeSize)));
    const count = readDataspace(new Cursor(rest.take(spaceSize))).reduce((a, b) => a * b, 1);
    const items = new Cursor(rest.take(count * type.size));
    return Array.from({ length: count }, () => {
      if (type.kind === "string") return items.paddedText(type.size);
      if (type.kind === "variable") return new TextDecoder().decode(this.heapObject(items.skip(4)));
      throw damaged(`the attribute "${name}" is not text`);
    });
  }

  dataset(): Dataset {
    const [[datatype], [dataspace], [layout], [filters]] = [
      MESSAGE.datatype,
      MESSAGE.dataspace,
      MESSAGE.layout,
      MESSAGE.filters,
    ].map((type) => this.messages(type));
    if (!datatype || !dataspace || !layout) throw damaged("a weight is not an HDF5 dataset");
    const type = readDatatype(datatype);
    const shape = readDataspace(dataspace);
    return { type, shape, bytes: readData(this.file.bytes, layout, filters, shape, type.size) };
  }

  private attributes() {
    return this.stored(MESSAGE.attribute, MESSAGE.attributeInfo).map((rest) => {
      const version = rest.uint(1);
      const sizes = [rest.skip(1).uint(2), rest.uint(2), rest.uint(2)];
      const [nameSize, typeSize, spaceSize] = version === 1 ? sizes.map(padded) : sizes;
      return { name: rest.skip(version === 3 ? 1 : 0).paddedText(nameSize), typeSize, spaceSize, rest };
    });
  }

  private messages(type: number): Cursor[] {
    return this.header.filter((message) => message.type === type).map(({ body }) => new Cursor(body));
  }

  /** Links and attributes lie in the header while they are few, and then in a heap that an info message points to. */
  private stored(type: number, infoType: number): Cursor[] {
    const isLink = type === MESSAGE.link;
    const inHeap = this.messages(infoType).flatMap((info) => {
      const creationOrderSize = info.skip(1).uint(1) & 1 ? (isLink ? 8 : 2) : 0;
      const heap = info.skip(creationOrderSize).uint(8);
      const index = info.uint(8);
      if (!isDefined(heap)) return [];
      const find = fractalHeap(this.file.bytes, heap);
      return treeRecords(this.file.bytes, index).map((record) => find(record.skip(isLink ? 4 : 0)));
    });
    return [...this.messages(type), ...inHeap];
  }

  private member(name: string): Hdf5Object | undefined {
    const found = this.links().get(name);
    if (typeof found !== "number") return found;
    const member = new Hdf5Object(this.file, found);
    this.links().set(name, member);
    return member;
  }

  private links(): Map<string, Hdf5Object | number> {
    this.members ??= new Map([
      ...this.messages(MESSAGE.symbolTable).flatMap((table) => readSymbolTable(this.file.bytes, table)),
      ...this.stored(MESSAGE.link, MESSAGE.linkInfo).flatMap(readHardLink),
    ]);
    return this.members;
  }

  private heapObject(id: Cursor): Uint8Array {
    const address = id.uint(8);
    const index = id.uint(4);
    const heap = this.file.heaps.get(address) ?? readGlobalHeap(this.file.bytes, address);
    this.file.heaps.set(address, heap);
    const object = heap.get(index);
    if (!object) throw damaged("a string is missing from its HDF5 heap");
    return object;
  }
}

function readHeader(file: Uint8Array, address: number): { type: number; body: Uint8Array }[] {
  const prefix = new Cursor(file, address);
  const isOld = file[address] === 1;
  const flags = isOld ? 0 : prefix.expect("OHDR", "an HDF5 object").skip(1).uint(1);
  // A new header may hold four times (0x20) and two limits (0x10), and give each message a creation order (0x04).
  const size = isOld
    ? prefix.skip(8).uint(4)
    : prefix.skip((flags & 0x20 ? 16 : 0) + (flags & 0x10 ? 4 : 0)).uint(1 << (flags & 3));
  const [typeSize, flagsSize] = isOld ? [2, 4] : [1, flags & 0x04 ? 3 : 1];
  const messages: { type: number; body: Uint8Array }[] = [];
  eachBlock({ address: prefix.position + (isOld ? 4 : 0), size }, ({ address, size }, add) => {
    const block = new Cursor(new Cursor(file, address).take(size));
    while (block.remaining >= typeSize + 2 + flagsSize) {
      const type = block.uint(typeSize);
      const length = block.uint(2);
      if (block.take(flagsSize)[0] & 2) throw unreadable("shared header messages");
      const body = block.take(length);
      if (type === MESSAGE.continuation) {
        const next = new Cursor(body);
        const frame = isOld ? 0 : 4; // a signature before the messages, and a checksum after them
        add({ address: next.uint(8) + frame, size: next.uint(8) - 2 * frame });
      } else if (type !== 0) messages.push({ type, body });
    }
  });
  return messages;
}

function readSymbolTable(file: Uint8Array, table: Cursor): [string, number][] {
  const tree = table.uint(8);
  const heap = new Cursor(file, table.uint(8)).expect("HEAP", "an HDF5 heap");
  const size = heap.skip(4).uint(8);
  const names = new Cursor(file, heap.skip(8).uint(8)).take(size);
  return treeLeaves(file, tree, 8).flatMap(({ address }) => {
    const node = new Cursor(file, address).expect("SNOD", "an HDF5 group").skip(2);
    return Array.from({ length: node.uint(2) }, (): [string, number] => {
      const entry = new Cursor(node.take(40));
      const name = new Cursor(names, entry.uint(8));
      return [name.paddedText(name.remaining), entry.uint(8)];
    });
  });
}

function readHardLink(link: Cursor): [string, number][] {
  const flags = link.skip(1).uint(1);
  if (flags & 0x08 && link.uint(1) !== 0) return [];
  link.skip((flags & 0x04 ? 8 : 0) + (flags & 0x10 ? 1 : 0)); // creation order, character set
  return [[link.text(link.uint(1 << (flags & 3))), link.uint(8)]];
}

function readGlobalHeap(file: Uint8Array, address: number): Map<number, Uint8Array> {
  const header = new Cursor(file, address).expect("GCOL", "an HDF5 heap").skip(4);
  const heap = new Cursor(header.take(header.uint(8) - 16));
  const objects = new Map<number, Uint8Array>();
  while (heap.remaining >= 16) {
    const index = heap.uint(2);
    const size = heap.skip(6).uint(8);
    if (index === 0) break; // the free space
    objects.set(index, heap.take(padded(size)).subarray(0, size));
  }
  return objects;
}

// Finds each layer's weights in the two layouts that Keras uses.

import { DTYPES } from "../../../graph/dtype.js";
import { InvalidModelError } from "../../../graph/errors.js";
import { Tensor } from "../../../graph/tensor.js";
import { damaged } from "../hdf5/cursor.js";
import type { Hdf5Object } from "../hdf5/object.js";
import { type Layer, partsOf, weightNames } from "./layer.js";
import type { Version } from "./version.js";

export interface Store {
  /** Fills in the weights of one of the model's own layers, and of all its parts. */
  load(layer: Layer): void;
  /** The text of a file that a loaded layer saved beside its weights. */
  asset(layer: Layer, name: string): string | undefined;
}

function tensorIn(object: Hdf5Object | undefined, name: string): Tensor {
  if (!object) throw new InvalidModelError(`its weight "${name}" is missing from the file`);
  const { type, shape, bytes } = object.dataset();
  // HDF5 has no bfloat16, so Keras stores opaque bytes and names the type in an attribute.
  const named = type.kind === "opaque" ? object.strings("dtype")?.[0] : `${type.kind}${8 * type.size}`;
  const dtype = DTYPES.find((dtype) => dtype === named);
  if (!dtype) throw new InvalidModelError(`its weight "${name}" does not hold numbers`);
  return Tensor.fromBytes(dtype, shape, bytes);
}

const miscounted = (expected: number, found: number) =>
  new InvalidModelError(`it should have ${expected} weights, but the file holds ${found}`);

const lastName = (path: string) => path.slice(path.lastIndexOf("/") + 1);
const STATISTICS = /^(moving_|renorm_)|^(mean|variance|count|summary|vector_u)$/;

/** An attribute that outgrows its header is split into NAME0, NAME1, … */
function splitAttribute(group: Hdf5Object, name: string): string[] {
  const pieces = [group.strings(name) ?? []];
  for (let piece = group.strings(`${name}0`); piece; piece = group.strings(`${name}${pieces.length - 1}`)) {
    pieces.push(piece);
  }
  return pieces.flat();
}

/** `.h5`: one flat list for each of the model's own layers, with the trainable weights of all its parts first. */
export function legacyStore(weights: Hdf5Object, version: Version): Store {
  function slotsOf(root: Layer) {
    const slots: { layer: Layer; name: string; trained: boolean }[] = [];
    const seen = new Set<Layer>();
    const visit = (layer: Layer, frozen: boolean) => {
      if (seen.has(layer)) return;
      seen.add(layer);
      // Freezing a model sets the flag of each layer in it; freezing a wrapper may not.
      const fixed = !layer.network && (frozen || !layer.config.flag("trainable", true));
      for (const name of weightNames(layer)) slots.push({ layer, name, trained: !fixed && !STATISTICS.test(name) });
      for (const part of partsOf(layer)) visit(part, fixed);
    };
    visit(root, false);
    if (version.atLeast(3) && !root.config.flag("trainable", true)) return slots;
    return slots.toSorted((a, b) => Number(b.trained) - Number(a.trained));
  }

  return {
    load(root) {
      const group = weights.get(root.name);
      const paths = group ? splitAttribute(group, "weight_names") : [];
      const slots = slotsOf(root);
      if (slots.length !== paths.length) throw miscounted(slots.length, paths.length);
      // Versions differ in where statistics stand in the list. Paths, where they end in the usual names, settle that.
      const byName = new Map(slots.map(({ name }): [string, string[]] => [lastName(name), []]));
      for (const path of paths.toReversed()) byName.get(lastName(path).replace(/:\d+$/, ""))?.push(path);
      const named = slots.map(({ name }) => byName.get(lastName(name))?.pop());
      const ordered = named.every((path) => path !== undefined) ? named : paths;
      for (const [i, { layer, name }] of slots.entries())
        layer.weights.set(name, tensorIn(group?.get(ordered[i]), name));
    },
    asset: () => undefined,
  };
}

const snakeCase = (name: string) =>
  name
    .replace(/^.*>/, "")
    .replace(/(.)([A-Z][a-z]+)/g, "$1_$2")
    .replace(/([a-z])([A-Z])/g, "$1_$2")
    .toLowerCase();

/** Evens out how versions and systems spell a path: `_layer_checkpoint_dependencies\dense` is `layers/dense`. */
const normalized = (path: string) =>
  path
    .split(/[/\\]+/)
    .filter((name) => name !== "")
    .map((name) => name.replace(/^_+/, "").replace("layer_checkpoint_dependencies", "layers"))
    .join("/");

const MAX_PATH = 4096;

/** The groups named `vars`, by the path of the layer that they belong to. */
function variableGroups(root: Hdf5Object): Map<string, Hdf5Object> {
  const found = new Map<string, Hdf5Object>();
  const groups = new Map([[root.address, { group: root, path: "" }]]);
  for (const { group, path } of groups.values()) {
    if (path.length > MAX_PATH) throw damaged("its weights are nested too deeply");
    for (const name of group.names()) {
      const member = group.get(name);
      if (member && name === "vars") found.set(normalized(path), member);
      else if (member && !groups.has(member.address))
        groups.set(member.address, { group: member, path: `${path}/${name}` });
    }
  }
  return found;
}

/** Where each layer is saved: under the attributes that lead to it first. Layers in a list are named by their class. */
function savedPaths(model: Layer, version: Version): Map<Layer, string> {
  const paths = new Map<Layer, string>();
  // Until Keras 2.14, a model's list has each layer twice. From then until Keras 3, a shared layer counts only once.
  const listsTwice = !version.atLeast(2, 14);
  const skipsShared = !listsTwice && !version.atLeast(3);
  const visit = (layer: Layer, path: string) => {
    if (paths.has(layer)) return;
    paths.set(layer, path);
    for (const [attribute, part] of layer.parts) {
      const counts = new Map<string, number>();
      if ("className" in part) visit(part, `${path}${attribute}/`);
      else
        for (const item of part) {
          if (paths.has(item) && skipsShared) continue;
          const name = snakeCase(item.className);
          const count = counts.get(name) ?? 0;
          counts.set(name, count + (layer.network && listsTwice ? 2 : 1));
          visit(item, `${path}${attribute}/${name}${count > 0 ? `_${count}` : ""}/`);
        }
    }
  };
  visit(model, "");
  return paths;
}

/** `.keras`: a tree that follows the layers' attributes, with each layer's weights numbered in a group `vars`. */
export function archiveStore(
  model: Layer,
  weights: Hdf5Object,
  readAsset: (path: string) => string | undefined,
  version: Version,
): Store {
  const groups = variableGroups(weights);
  const paths = savedPaths(model, version);
  return {
    load(root) {
      const layers = new Set([root]);
      for (const layer of layers) {
        const counts = new Map<string, number>();
        for (const name of weightNames(layer)) {
          const owner = normalized(paths.get(layer) + name.slice(0, name.lastIndexOf("/") + 1));
          const group = groups.get(owner);
          const index = counts.get(owner) ?? 0;
          counts.set(owner, index + 1);
          layer.weights.set(name, tensorIn(group?.get(name) ?? group?.get(String(index)), name));
        }
        // A wrapper may save the weights of the layer inside it once more.
        const path = normalized(paths.get(layer) ?? "");
        const expected = counts.get(path) ?? 0;
        const found =
          groups
            .get(path)
            ?.names()
            .filter((name) => /^\d/.test(name)).length ?? 0;
        if (found > expected && !layer.parts.has("layer")) throw miscounted(expected, found);
        for (const part of partsOf(layer)) layers.add(part);
      }
    },
    asset(layer, name) {
      const path = `${paths.get(layer)}${name}`;
      return (
        readAsset(`assets/${path}`) ??
        readAsset(`assets/${path.replaceAll(/\blayers\//g, "_layer_checkpoint_dependencies/")}`)
      );
    },
  };
}

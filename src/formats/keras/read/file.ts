import { InvalidModelError } from "../../../graph/errors.js";
import type { Annotation } from "../../../graph/graph.js";
import type { Folder, Source } from "../../format.js";
import { fileAnnotations, opaqueAnnotation, textAnnotation, unlessDamaged } from "../../metadata.js";
import { openZip } from "../../zip.js";
import { damaged } from "../hdf5/cursor.js";
import { type Hdf5Object, isHdf5, openHdf5 } from "../hdf5/object.js";
import { deserialize } from "./deserialize.js";
import { parseJson } from "./json.js";
import type { Layer } from "./layer.js";
import { type Argument, isDict, isList, settingsOf } from "./settings.js";
import { Version } from "./version.js";
import { archiveStore, legacyStore, type Store } from "./weights.js";

export interface KerasFile {
  readonly model: Layer;
  readonly version: Version;
  readonly store: Store;
  readonly metadata: readonly Annotation[];
}

const CONFIG = "config.json";
/** What Keras itself writes: at the root of an `.h5` file, and into an archive. */
const KERAS_OWN = /^(backend|keras_version|model_config|training_config|model_weights|optimizer_weights)$/;
const ARCHIVE_OWN = /^(config\.json|metadata\.json|model\.weights\..*|assets\/.*)$/;

/** Opens an `.h5` file, a `.keras` archive, or the `config.json` of an unpacked one. */
export async function openKerasFile({ folder, file }: Source): Promise<KerasFile> {
  if (file.split("/").pop() === CONFIG) return openArchive(folder, file.slice(0, -CONFIG.length));
  const bytes = folder.read(file);
  if (isHdf5(bytes)) return openLegacy(bytes, file);
  const archive = await openZip(bytes, file);
  return {
    ...(await openArchive(archive, "")),
    metadata: fileAnnotations(archive, "", (name) => !ARCHIVE_OWN.test(name)),
  };
}

/** Whether one of the model's own layers has the setting `ragged`. */
function writesRagged(model: Argument): boolean {
  const configOf = (entry: Argument) => (isDict(entry) ? entry.get("config") : undefined);
  const config = configOf(model);
  const layers = isDict(config) ? config.get("layers") : config;
  return isList(layers) && layers.map(configOf).some((settings) => isDict(settings) && settings.has("ragged"));
}

async function openLegacy(bytes: Uint8Array, file: string): Promise<KerasFile> {
  const root = openHdf5(bytes);
  const config = root.strings("model_config")?.[0];
  if (config === undefined) {
    const holdsWeights = root.strings("layer_names") ?? root.strings("layer_names0") ?? root.get("vars");
    throw new InvalidModelError(
      holdsWeights
        ? `${file} holds only weights, and not the model that they belong to. Build the model in Python, call model.load_weights(), and save it whole with model.save("model.keras").`
        : `${file} is an HDF5 file, but holds no Keras model`,
    );
  }
  const described = parseJson(config, "The model's configuration");
  const version = new Version(root.strings("keras_version")?.[0] ?? "of an unknown version", {
    backend: root.strings("backend")?.[0],
    writesRagged: writesRagged(described),
  });
  const weights = root.get("model_weights");
  if (!weights) throw damaged("it has no weights");
  const model = await deserialize(described, version);
  return { model, version, store: legacyStore(weights, version), metadata: addedTo(root) };
}

/** What a user has put into an `.h5` file beside what Keras writes. A list of texts becomes JSON. */
function addedTo(root: Hdf5Object): Annotation[] {
  const attributes = root.attributeNames().filter((name) => !KERAS_OWN.test(name));
  const members = root.names().filter((name) => !KERAS_OWN.test(name));
  const read = (name: string) => {
    const texts = root.strings(name) ?? [];
    return [textAnnotation(name, texts.length === 1 ? texts[0] : JSON.stringify(texts))];
  };
  return [...attributes.flatMap((name) => unlessDamaged(name, () => read(name))), ...members.map(opaqueAnnotation)];
}

async function openArchive(archive: Folder, prefix: string): Promise<KerasFile> {
  const text = (path: string) => new TextDecoder().decode(archive.read(prefix + path));
  const metadata = settingsOf(parseJson(text("metadata.json"), "metadata.json"), "metadata.json");
  const version = new Version(metadata.text("keras_version"));
  const model = await deserialize(parseJson(text(CONFIG), CONFIG), version);
  const weights = openHdf5(archive.read(`${prefix}model.weights.h5`));
  const asset = (path: string) => (archive.has(prefix + path) ? text(path) : undefined);
  return { model, version, store: archiveStore(model, weights, asset, version), metadata: [] };
}

/**
 * The one writer behind TFLite and Circle:
 *
 *   lowered graph ─ select ─ operator graph ─ the profile's passes ─ finishing passes ─ encode
 */
import { type Annotation, allNodes, type Model } from "../../../graph/graph.js";
import { type Capabilities, withAnyLoop } from "../../../passes/capabilities.js";
import { isLegal } from "../../../passes/lower.js";
import { runPass } from "../../../passes/runner.js";
import type { Chunk, FirmwareNeeds, Target } from "../../format.js";
import { isText } from "../../metadata.js";
import { countOps } from "../../op-counts.js";
import { STARTS_KEY } from "../../starts.js";
import { checkOperatorGraph } from "../operators/check.js";
import { encodeOperatorGraph } from "../operators/encode.js";
import { allOperators, labelOf, type OperatorGraph, type OperatorPass } from "../operators/graph.js";
import { ABOUT_THE_FILE } from "../schema/model.js";
import { dropUnread } from "./passes/drop-unread.js";
import { limitSizes } from "./passes/limit-sizes.js";
import { nameTensors } from "./passes/name-tensors.js";
import { setVersions } from "./passes/set-versions.js";
import { sizePlaceholders } from "./passes/size-placeholders.js";
import { selectSubgraphs } from "./selector.js";
import type { OpTable } from "./table.js";

/** One runtime or device: what it has, how to restate what it lacks, and how to steer around its faults. */
export interface Profile extends Omit<Capabilities, "layout"> {
  readonly header: Pick<OperatorGraph, "identifier" | "version">;
  readonly ops: OpTable;
  /** Run in order on the selected operators. */
  readonly passes: readonly OperatorPass[];
  /** Run last, when sizes, versions and names stand. They add and change no operator. */
  readonly closingPasses?: readonly OperatorPass[];
  readonly fitInterface?: Target["fitInterface"];
  /**
   * The metadata that its files get: `all`, with an archive for the files; only `texts`; or, where a file lies in flash,
   * only the `starts` of its states.
   */
  readonly metadata: "all" | "texts" | "starts";
  firmwareNeeds?(graph: OperatorGraph): Omit<FirmwareNeeds, "modelBytes">;
}

/** These fill in what follows from the operators, and so come after every pass that changes any. */
const finishingPasses = [sizePlaceholders, limitSizes, setVersions, nameTensors];

const capabilitiesOf = (profile: Profile): Capabilities => ({ ...profile, layout: "channels_last" });

/** An entry of the table trusts its own conditions, and would write any other node wrongly. */
function ensureLowered({ graph }: Model, profile: Profile): void {
  const capabilities = withAnyLoop(capabilitiesOf(profile));
  const left = allNodes(graph).find((node) => !isLegal(node, capabilities));
  if (left) throw new Error(`Lowering left a ${left.op} node that ${profile.name} does not take`);
}

export function selectOperators(model: Model, { header, ops }: Profile): OperatorGraph {
  const ports = (names: readonly string[]) => names.map((name, position) => ({ name, position }));
  const graph = {
    ...header,
    description: "tensorferry",
    subgraphs: selectSubgraphs(model.graph, ops),
    signatures: [{ key: "serving_default", subgraph: 0, inputs: ports(model.inputs), outputs: ports(model.outputs) }],
  };
  checkOperatorGraph(graph);
  return graph;
}

/** What the file will hold, for a model that is lowered to the profile. */
export function operatorGraphOf(model: Model, profile: Profile): OperatorGraph {
  let graph = selectOperators(model, profile);
  const passes = [dropUnread, ...profile.passes, ...finishingPasses, ...(profile.closingPasses ?? [])];
  for (const pass of passes) graph = runPass(pass, graph, checkOperatorGraph);
  return graph;
}

function holds({ metadata }: Profile, annotation: Annotation): boolean {
  if (metadata === "starts") return annotation.name === STARTS_KEY;
  return !ABOUT_THE_FILE.test(annotation.name) && (metadata === "all" || isText(annotation));
}

const bytesIn = (chunks: readonly Chunk[]) => chunks.reduce((sum, { byteLength }) => sum + byteLength, 0);

export function targetOf(profile: Profile): Target {
  return {
    fitInterface: profile.fitInterface,
    capabilities: () => capabilitiesOf(profile),
    holds: (annotation) => holds(profile, annotation),
    async write(model, path) {
      ensureLowered(model, profile);
      const graph = operatorGraphOf(model, profile);
      const { metadata = [] } = model;
      const files = metadata.filter(({ kind }) => kind === "file" && profile.metadata === "all");
      const buffers = metadata.flatMap((entry) =>
        files.includes(entry) ? [] : { name: entry.name, data: entry.bytes },
      );
      const chunks = encodeOperatorGraph(
        buffers.length ? { ...graph, metadata: [...(graph.metadata ?? []), ...buffers] } : graph,
      );
      if (files.length > 0) chunks.push((await import("./archive.js")).appendedArchive(files, bytesIn(chunks)));
      const needs = profile.firmwareNeeds?.(graph);
      return {
        files: [{ path, chunks }],
        operators: countOps(allOperators(graph).map(labelOf)),
        firmware: needs && { ...needs, modelBytes: bytesIn(chunks) },
      };
    },
  };
}

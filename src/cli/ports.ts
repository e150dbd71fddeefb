import type { ModelInterface, Port } from "../tasks/model-interface.js";
import { table } from "./terminal.js";

export function formatType({ dtype, shape }: Omit<Port, "name">): string {
  return `${dtype}[${shape.join(", ")}]`;
}

/** Nine digits give the float32 back exactly. */
const formatScale = ({ scale, zeroPoint }: Port) =>
  scale === undefined ? "" : `, scale ${Number(scale.toPrecision(9))}, zero point ${zeroPoint}`;

/** A line for each input and output, up to `most` of either. */
export function describePorts({ inputs, outputs }: ModelInterface, most = 12): string[] {
  const rows = (side: string, ports: readonly Port[]) => [
    ...ports.slice(0, most).map((port) => [side, port.name, formatType(port) + formatScale(port)]),
    ...(ports.length > most ? [[side, `and ${ports.length - most} more`]] : []),
  ];
  return table([...rows("input", inputs), ...rows("output", outputs)]);
}

import type { Definition, Definitions } from "../layer.js";

/** The layers NAME1D, NAME2D and NAME3D, where `#` in the name stands for the number of spatial axes. */
export const forRanks = (name: string, define: (rank: number) => Definition, ranks = [1, 2, 3]): Definitions =>
  Object.fromEntries(ranks.map((rank) => [name.replace("#", String(rank)), define(rank)]));

/** One definition for several classes, whose names are separated by spaces. */
export const forEach = (names: string, definition: Definition): Definitions =>
  Object.fromEntries(names.split(" ").map((name) => [name, definition]));

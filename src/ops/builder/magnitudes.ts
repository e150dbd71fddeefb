/**
 * Symbolic elements are exact integers, but a model's arithmetic wraps. An element stays symbolic only where it is sure
 * to fit its dtype, given that no tensor has more than `MAX_ELEMENTS`. Otherwise the model computes it as the source does.
 *
 *   int32  batch·time·512   fits, if there is a tensor [batch, time, 512]
 *   int32  samples·48000    wraps within a second of audio
 */
import * as D from "../../graph/dim.js";
import { MAX_ELEMENTS } from "../../graph/limits.js";
import { formatShape, type Shape } from "../../graph/shape.js";
import type { Type } from "../../graph/type.js";

const keysOf = (atoms: readonly D.Atom[]) => atoms.map(({ key }) => key);

/** Whether each of `keys` is in `among`, as often as it repeats. */
function isAmong(keys: readonly string[], among: readonly string[]): boolean {
  const count = (list: readonly string[], key: string) => list.filter((other) => other === key).length;
  return keys.every((key) => count(keys, key) <= count(among, key));
}

/** What the tensors of one graph tell of how large its sizes can be. */
export class Magnitudes {
  /** Most graphs never ask, so shapes are only looked at when one does. */
  readonly #unread: Shape[] = [];
  readonly #read = new Set<string>();
  /** The terms of the tensors' element counts, under each of their atoms. */
  readonly #counts = new Map<string, D.Term[]>();

  note(shape: Shape): void {
    this.#unread.push(shape);
  }

  /** The type, less what it says of elements that may wrap. */
  fitted(type: Type): Type {
    if (!type.symbolic || type.dtype === "bool") return type;
    const highest = type.dtype === "int32" ? 2 ** 31 - 1 : 2 ** 63;
    const symbolic = type.symbolic.map((element) => {
      if (typeof element === "number") return type.dtype === "int32" ? wrapped(element) : element;
      return element === D.UNKNOWN || this.#fits(element, highest) ? element : D.UNKNOWN;
    });
    const isKept = symbolic.every((element, i) => element === type.symbolic?.[i]);
    if (isKept) return type;
    return { ...type, symbolic: symbolic.some(D.isKnown) ? symbolic : undefined };
  }

  #fits(size: D.Dim, highest: number): boolean {
    if (D.atomOf(size)?.kind === "symbol" && MAX_ELEMENTS <= highest) return true;
    return this.#bound(size, false) <= highest || this.#bound(size, true) <= highest;
  }

  /** At least |size|. The bound is tighter, and slower to find, `byTensors`. */
  #bound(size: D.Dim, byTensors: boolean): number {
    if (typeof size === "number") return Math.abs(size);
    const bounds = size.terms.map(({ coefficient, atoms }) => {
      const alone = atoms.reduce((product, atom) => product * this.#atomBound(atom, byTensors), 1);
      return Math.abs(coefficient) * (byTensors ? Math.min(alone, this.#productBound(atoms)) : alone);
    });
    return bounds.reduce((sum, bound) => sum + bound, 0);
  }

  #atomBound(atom: D.Atom, byTensors: boolean): number {
    if (atom.kind === "symbol") return MAX_ELEMENTS;
    const [first, divisor] = atom.operands;
    const byOperands =
      atom.kind === "floor_div"
        ? this.#bound(first, byTensors) / Number(divisor) + 1
        : Math.max(...atom.operands.map((operand) => this.#bound(operand, byTensors)));
    return Math.min(byOperands, Math.max(-atom.low, atom.high));
  }

  /** The product of some of a tensor's sizes is at most its element count over its fixed sizes. */
  #productBound(atoms: readonly D.Atom[]): number {
    if (atoms.length === 0) return 1;
    this.#readShapes();
    const keys = keysOf(atoms);
    const covering = (this.#counts.get(keys[0]) ?? []).filter((count) => isAmong(keys, keysOf(count.atoms)));
    return covering.reduce((least, { coefficient }) => Math.min(least, MAX_ELEMENTS / coefficient), Infinity);
  }

  #readShapes(): void {
    for (const shape of this.#unread.splice(0)) {
      const key = formatShape(shape);
      if (this.#read.has(key)) continue;
      this.#read.add(key);
      const count = D.product(shape);
      if (typeof count === "number") continue;
      for (const term of count.terms.filter(({ coefficient }) => coefficient > 0)) {
        for (const atom of keysOf(term.atoms)) {
          if (!this.#counts.get(atom)?.push(term)) this.#counts.set(atom, [term]);
        }
      }
    }
  }
}

const wrapped = (element: number): D.Dim => (D.isKnown(element) ? element | 0 : D.UNKNOWN);

/** SipHash-2-4, the keyed hash of TensorFlow's `StringToHashBucketStrong` and of Keras's `Hashing` with a salt. */
import { bigWords, rotateRight, type Words, wordAt } from "./words.js";

type SipState<W> = readonly W[];

export function sipStart<W>(w: Words<W>, [k0, k1]: readonly W[]): W[] {
  return [
    w.xor(k0, w.of(0x736f6d6570736575n)),
    w.xor(k1, w.of(0x646f72616e646f6dn)),
    w.xor(k0, w.of(0x6c7967656e657261n)),
    w.xor(k1, w.of(0x7465646279746573n)),
  ];
}

function round<W>(w: Words<W>, [v0, v1, v2, v3]: SipState<W>): W[] {
  const rotateLeft = (a: W, bits: number) => rotateRight(w, a, 64 - bits);
  const a = w.add(v0, v1);
  const c = w.add(v2, v3);
  const b = w.xor(rotateLeft(v1, 13), a);
  const d = w.xor(rotateLeft(v3, 16), c);
  const e = w.add(rotateLeft(a, 32), d);
  const f = w.add(c, b);
  return [e, w.xor(rotateLeft(b, 17), f), rotateLeft(f, 32), w.xor(rotateLeft(d, 21), e)];
}

/** Takes in eight bytes. The last block holds the bytes left over, and the text's length in its top byte. */
export function sipAbsorb<W>(w: Words<W>, [v0, v1, v2, v3]: SipState<W>, block: W): W[] {
  const [u0, ...rest] = round(w, round(w, [v0, v1, v2, w.xor(v3, block)]));
  return [w.xor(u0, block), ...rest];
}

export function sipFinish<W>(w: Words<W>, [v0, v1, v2, v3]: SipState<W>): W {
  let state: SipState<W> = [v0, v1, w.xor(v2, w.of(0xffn)), v3];
  for (let i = 0; i < 4; i++) state = round(w, state);
  return state.reduce((a, b) => w.xor(a, b));
}

export function sipHash(text: Uint8Array, key: readonly bigint[]): bigint {
  let state = sipStart(bigWords, key);
  for (let offset = 0; offset <= text.length; offset += 8) {
    const length = offset + 8 > text.length ? BigInt(text.length & 0xff) << 56n : 0n;
    state = sipAbsorb(bigWords, state, wordAt(text, offset) | length);
  }
  return sipFinish(bigWords, state);
}

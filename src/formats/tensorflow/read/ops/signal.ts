import { ensure } from "../../../../graph/errors.js";
import { indices } from "../../../../graph/shape.js";
import { Tensor } from "../../../../graph/tensor.js";
import { joinParts, partsOf } from "../../../../ops/recipes/complex.js";
import { dft, irfft, rfftn } from "../../../../ops/recipes/fourier.js";
import { eachSize, ensureRank } from "../../../../ops/recipes/operands.js";
import type { OpTable, OpTranslator } from "./table.js";

/** The four transforms over the last `count` axes. */
function transforms(count: number, suffix: string): OpTable {
  const complex =
    (inverse: boolean): OpTranslator =>
    ({ b }, z) =>
      joinParts(
        b,
        indices(count).reduce((parts, i) => dft(b, parts, -1 - i, { inverse }), partsOf(b, z)),
      );
  return {
    [`FFT${suffix}`]: complex(false),
    [`IFFT${suffix}`]: complex(true),
    [`RFFT${suffix}`]: ({ b }, x, lengths) => joinParts(b, rfftn(b, x, eachSize(b, lengths, count))),
    [`IRFFT${suffix}`]({ b }, z, lengths) {
      const sizes = eachSize(b, lengths, count);
      const half = sizes
        .slice(0, -1)
        .reduce((parts, length, i) => dft(b, parts, i - count, { length, inverse: true }), partsOf(b, z));
      return irfft(b, half, -1, sizes[count - 1]);
    },
  };
}

const MAX_WINDOW = 1 << 20;

export const signalOps: OpTable = {
  ...transforms(1, ""),
  ...transforms(2, "2D"),
  ...transforms(3, "3D"),
  /** From [sample, channel] to [channel, frame, bin], through a periodic Hann window. */
  AudioSpectrogram({ b, attrs }, sound) {
    ensureRank(sound, 2);
    const size = attrs.int("window_size");
    const stride = attrs.int("stride");
    ensure(size > 1 && size <= MAX_WINDOW && stride > 0, () => `frames cannot have ${size} samples, ${stride} apart`);
    const starts = b.mul(b.range(b.max(b.add(b.floorDiv(b.sub(b.size(sound, 0), size), stride), 1), 0)), stride);
    const frames = b.gather(b.transpose(sound, [1, 0]), b.add(b.unsqueeze(starts, [1]), b.range(size)), 1);
    const window = b.constant(Tensor.generate(sound.dtype, [size], (i) => Math.sin((Math.PI * i) / size) ** 2));
    const [x, y] = dft(b, [b.mul(frames, window)], -1, { length: 2 ** Math.ceil(Math.log2(size)), onesided: true });
    const power = b.add(b.mul(x, x), b.mul(y, y));
    return attrs.bool("magnitude_squared", false) ? power : b.sqrt(power);
  },
};

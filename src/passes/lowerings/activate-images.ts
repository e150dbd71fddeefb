/**
 * A convolution of a signal works on an image of one row. Its activation moves to that image, where the kernel applies it
 * itself, and the reshapes between two such layers cancel.
 *
 *   relu(squeeze(conv(x)))   →   squeeze(relu(conv(x)))
 */
import { op } from "../match/ops.js";
import { patternPass, rule } from "../match/rule.js";

const signal = op(["squeeze", "reshape"], [op("conv", []).as("image").single()])
  .call("squeezing")
  .single();

const activationOfImage = rule("activation of image", {
  match: op(["relu", "clip"], [signal]).call("activation"),
  replace(b, { image, squeezing, activation }) {
    const [activated] = b.emit({ ...activation, inputs: [image] });
    return b.emit({ ...squeezing, inputs: squeezing.inputs.with(0, activated) });
  },
});

export const activateImages = patternPass("activate images", [activationOfImage], ({ op }) => op === "conv");

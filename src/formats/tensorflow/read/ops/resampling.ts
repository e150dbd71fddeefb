import { resize } from "../../../../ops/recipes/images.js";
import { resizeArea, resizeBicubic, resizeFiltered } from "../../../../ops/recipes/resampling.js";
import type { Attributes } from "../attributes.js";
import type { OpTable } from "./table.js";

const conventionOf = (attrs: Attributes) => ({
  alignCorners: attrs.bool("align_corners", false),
  halfPixelCenters: attrs.bool("half_pixel_centers", false),
});

export const resamplingOps: OpTable = {
  ResizeBilinear: ({ b, attrs }, images, size) =>
    resize(b, b.cast(images, "float32"), size, "linear", conventionOf(attrs)),
  ResizeNearestNeighbor: ({ b, attrs }, images, size) => resize(b, images, size, "nearest", conventionOf(attrs)),
  ResizeBicubic: ({ b, attrs }, images, size) => resizeBicubic(b, images, size, conventionOf(attrs)),
  ResizeArea: ({ b, attrs }, images, size) => resizeArea(b, images, size, conventionOf(attrs).alignCorners),
  ScaleAndTranslate({ b, attrs }, images, size, scales, shifts) {
    const kernel = attrs.string("kernel_type", "lanczos3").toLowerCase();
    return resizeFiltered(b, images, size, { kernel, antialias: attrs.bool("antialias", true), scales, shifts });
  },
};

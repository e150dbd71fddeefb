import type { Pass } from "../capabilities.js";

export const featurePasses: readonly Pass[] = [];

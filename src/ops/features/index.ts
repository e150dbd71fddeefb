export const featureOps = {};

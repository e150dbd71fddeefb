/** The last eight bytes of a checkpoint's index, little-endian. */
export const TABLE_MAGIC = 0xdb4775248b80fb57n;

/** Two block handles, padding, and the magic number. */
export const FOOTER_BYTES = 48;

/** The file that holds one shard of a checkpoint's values. */
export function shardPath(prefix: string, shard: number, shards: number): string {
  const digits = (count: number) => String(count).padStart(5, "0");
  return `${prefix}.data-${digits(shard)}-of-${digits(shards)}`;
}

import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { extname, join, relative, sep } from "node:path";
import { fileURLToPath } from "node:url";
import { UsageError } from "../graph/errors.js";

const TYPES = new Map([
  [".html", "text/html; charset=utf-8"],
  [".js", "text/javascript"],
  [".css", "text/css"],
  [".wasm", "application/wasm"],
  [".txt", "text/plain; charset=utf-8"],
  [".svg", "image/svg+xml"],
]);

/** The page states this policy itself, but its worker gets one only from a header. */
const POLICY = "default-src 'self'; script-src 'self' 'wasm-unsafe-eval'";

/** Serves the built page on the loopback interface, and returns its address. */
export async function servePage(port: number): Promise<string> {
  if (port > 65535) throw new UsageError("--port has to be at most 65535");
  // A request can only pick from this list, so no path that it names reaches the disk.
  const root = fileURLToPath(new URL("../web", import.meta.url));
  const entries = readdirSync(root, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const paths = entries.map((entry) => join(entry.parentPath, entry.name));
  const files = new Map(paths.map((path) => [`/${relative(root, path).replaceAll(sep, "/")}`, readFileSync(path)]));

  const server = createServer(({ url = "/" }, response) => {
    const path = url.replace(/\?.*/, "").replace(/^\/$/, "/index.html");
    const type = TYPES.get(extname(path)) ?? "application/octet-stream";
    const headers = { "Content-Type": type, "Content-Security-Policy": POLICY, "X-Content-Type-Options": "nosniff" };
    response.writeHead(files.has(path) ? 200 : 404, headers).end(files.get(path));
  });
  await once(server.listen(port, "127.0.0.1"), "listening").catch(({ code }: NodeJS.ErrnoException) => {
    const problem = code === "EADDRINUSE" ? "is in use" : `cannot be opened (${code})`;
    throw new UsageError(`Port ${port} ${problem}. Choose another with --port`);
  });
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}/`;
}

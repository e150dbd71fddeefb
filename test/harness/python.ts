/** Calls functions of the modules in test/python, in one long-lived process. */
import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { Tensor } from "../../src/graph/tensor.js";

const inRoot = (path: string) => fileURLToPath(new URL(`../../${path}`, import.meta.url));

export const PYTHON = inRoot(".venv/bin/python");
const TIME_LIMIT_MS = 280_000;

function start() {
  const child = spawn(PYTHON, [inRoot("test/python/server.py")], { stdio: ["pipe", "ignore", "pipe", "pipe"] });
  const server = { child, log: "", replies: createInterface({ input: child.stdio[3] })[Symbol.asyncIterator]() };
  const note = (text) => {
    server.log = `${server.log}${text}`.slice(-3000);
  };
  child.on("error", note);
  child.stdin.on("error", note);
  child.stderr.on("data", note);
  return server;
}

// On globalThis, so that the process outlives the module registry of one test file.
const key = Symbol.for("tensorferry.python");
globalThis[key] ??= { server: undefined, queue: Promise.resolve() };
const shared = globalThis[key];

function encode(_, value) {
  if (!(value instanceof Tensor)) return value;
  const data = value.dtype === "string" ? [...value.data] : Buffer.from(value.bytes()).toString("base64");
  return { $tensor: value.dtype, shape: value.shape, data };
}

function decode(_, value) {
  if (!value?.$tensor) return value;
  if (value.$tensor === "string") return Tensor.of("string", value.shape, value.data);
  return Tensor.fromBytes(value.$tensor, value.shape, Buffer.from(value.data, "base64"));
}

async function call(name: string, args: unknown[]) {
  shared.server ??= start();
  const { server } = shared;
  const timer = setTimeout(() => server.child.kill("SIGKILL"), TIME_LIMIT_MS);
  server.log = "";
  server.child.stdin.write(`${JSON.stringify({ function: name, arguments: args }, encode)}\n`);
  const reply = await server.replies.next().finally(() => clearTimeout(timer));
  if (reply.done) {
    // A bad model can abort a runtime. That fails this call, and the next one starts a new process.
    shared.server = undefined;
    throw new Error(`Python ended during ${name}:\n${server.log}`);
  }
  const { result, error } = JSON.parse(reply.value, decode);
  if (error) throw new Error(`${name} failed:\n${error}${server.log}`);
  return result;
}

/** `await python("module.function", …arguments)`. Tensors become NumPy arrays, and back. */
export function python(name: string, ...args: unknown[]) {
  const result = shared.queue.then(() => call(name, args));
  shared.queue = result.catch(() => {});
  return result;
}

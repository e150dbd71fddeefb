// Converts seeded mutations of small models, under a cap on time and memory. Each has to end in a result or a typed error.
//
//   node test/mutation/mutate.mjs DIST COUNT MODEL[,SIDE_FILE…]…     prints the tally as JSON
//
// COUNT mutations are spread over the models. A failure is told by its seed; FIRST=SEED with COUNT 1 repeats it.
import { readdirSync, readFileSync, statSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { isMainThread, parentPort, Worker, workerData } from "node:worker_threads";

const caps = { cpuSeconds: 10, heapMegabytes: 512, bufferMegabytes: 1024 };
const targets = ["onnx", "savedmodel", "tflite", "circle"];
const edges = [0, 1, 2, 3, 0x7f, 0x80, 0xfe, 0xff];
const jsonValues = ["null", "-1", "0", "1e9", "0.5", "true", '""', '"__proto__"', "[]", "{}", "[[0]]"];

function load(model) {
  const files = model.split(",").flatMap((path) => {
    if (!statSync(path).isDirectory()) return [[basename(path), path]];
    return readdirSync(path, { recursive: true }).map((name) => [name, join(path, name)]);
  });
  return files.filter(([, path]) => statSync(path).isFile()).map(([name, path]) => [name, readFileSync(path)]);
}

function mutate(files, seed) {
  let state = Math.imul(seed + 1, 0x9e3779b9);
  const below = (limit) => {
    state = (Math.imul(state ^ (state >>> 15), 0x2c1b3c6d) + 0x297a2d39) | 0;
    return Math.floor(((state >>> 0) / 2 ** 32) * limit);
  };
  const pick = (items) => items[below(items.length)];
  const splice = (bytes, at, length, middle) =>
    Buffer.concat([bytes.subarray(0, at), middle, bytes.subarray(at + length)]);
  // Most changes keep the length, since a file whose lengths are off is turned down before it is understood.
  const changes = [
    (bytes, at) => bytes.fill(bytes[at] ^ (1 << below(8)), at, at + 1),
    (bytes, at) => bytes.fill((bytes[at] + pick([1, 255])) & 255, at, at + 1),
    (bytes, at) => bytes.fill(pick(edges), at, at + 1),
    (bytes, at) => bytes.fill(below(256), at, at + 1),
    (bytes, at) => bytes.fill(pick(edges), at, Math.min(bytes.length, at + 4)),
    (bytes, at) => splice(bytes, at, 4, Buffer.from(bytes.subarray(below(bytes.length)).subarray(0, 4))),
    (bytes, at) => pick([bytes.subarray(0, at), splice(bytes, at, 1 + below(8), Buffer.alloc(below(8)))]),
  ];
  const changeValue = (bytes) => {
    const value = pick([...bytes.toString("latin1").matchAll(/(?<=[:[,] ?)("[^"]*"(?!:)|[\w.-]+|\[[^[\]{}]*\])/g)]);
    return value ? splice(bytes, value.index, value[0].length, Buffer.from(pick(jsonValues))) : bytes;
  };
  const mutated = new Map(files);
  const name = pick([...files, ...files.filter(([path]) => /(model\.pb|\.onnx|\.meta|config\.json)$/.test(path))])[0];
  let bytes = Buffer.from(mutated.get(name));
  for (let count = 1 + below(3); count > 0 && bytes.length > 0; count--) {
    bytes = name.endsWith(".json") && below(4) > 0 ? changeValue(bytes) : pick(changes)(bytes, below(bytes.length));
  }
  return mutated.set(name, new Uint8Array(bytes));
}

async function work({ dist, models, first, end }) {
  const { convert, TensorferryError } = await import(pathToFileURL(resolve(dist, "bytes.js")));
  const originals = models.map(load);
  for (let seed = first; seed < end; seed++) {
    const to = targets[Math.floor(seed / models.length) % targets.length];
    let fault;
    const outcome = await convert(mutate(originals[seed % models.length], seed), { to }).then(
      () => "converted",
      (error) => {
        if (!(error instanceof TensorferryError))
          fault = String(error?.stack ?? error)
            .split("\n")
            .slice(0, 3)
            .join(" ");
        return fault ? "crashes" : "refused";
      },
    );
    const large = process.memoryUsage().arrayBuffers > caps.bufferMegabytes * 2 ** 20;
    parentPort.postMessage(large ? { outcome: "crashes", fault: "past the memory cap" } : { outcome, fault });
    if (large) return;
  }
}

/** Starts a new worker after each one that hangs or runs out of memory. */
async function supervise(dist, count, models) {
  const tally = { tried: 0, converted: 0, refused: 0, crashes: 0, hangs: 0, faults: {} };
  const start = Number(process.env.FIRST ?? 0);
  const cpuSeconds = () => process.cpuUsage().user / 1e6;
  while (tally.tried < count) {
    const worker = new Worker(new URL(import.meta.url), {
      workerData: { dist, models, first: start + tally.tried, end: start + count },
      resourceLimits: { maxOldGenerationSizeMb: caps.heapMegabytes, stackSizeMb: 1 },
    });
    let since = cpuSeconds();
    const record = ({ outcome, fault }) => {
      const seed = start + tally.tried++;
      tally[outcome]++;
      since = cpuSeconds();
      if (!fault) return;
      tally.faults[fault] ??= `seed ${seed} of ${basename(models[seed % models.length])}`;
    };
    const watch = setInterval(() => {
      if (cpuSeconds() - since < caps.cpuSeconds) return;
      record({ outcome: "hangs", fault: `a hang at try ${tally.tried}` });
      worker.off("message", record).terminate();
    }, 500);
    worker.on("message", record).on("error", (error) => record({ outcome: "crashes", fault: String(error) }));
    await new Promise((done) => worker.on("exit", done));
    clearInterval(watch);
  }
  return tally;
}

if (isMainThread) {
  const [dist, count, ...models] = process.argv.slice(2);
  console.log(JSON.stringify(await supervise(dist, Number(count), models), null, 2));
} else await work(workerData);

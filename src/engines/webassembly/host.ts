/**
 * Threads and files, in Node and in a browser. Node's modules are asked for by name and never imported, so that
 * `tensorferry/bytes` still bundles for a browser.
 */

/** One end of the line between a thread and its owner. */
export interface Port {
  send(message: unknown): void;
  listen<Message>(receive: (message: Message) => void): void;
}

export interface Thread extends Port {
  /** The thread did not start, or ended on an error that nothing caught. */
  onFailure(report: (reason: string) => void): void;
  terminate(): Promise<unknown>;
}

interface NodePort {
  postMessage(message: unknown): void;
  on<Value>(event: "message" | "error" | "exit", listener: (value: Value) => void): void;
}

interface WebPort {
  postMessage(message: unknown): void;
  addEventListener<Event>(type: "message" | "error", listener: (event: Event) => void): void;
}

interface NodeModules {
  "node:fs/promises": { readFile(url: URL): Promise<Uint8Array> };
  "node:worker_threads": {
    Worker: new (url: URL, options: object) => NodePort & { terminate(): Promise<number> };
    parentPort: NodePort;
  };
}

interface Globals extends WebPort {
  process?: { getBuiltinModule?<Name extends keyof NodeModules>(name: Name): NodeModules[Name] };
  Worker: new (url: URL, options: object) => WebPort & { terminate(): void };
}

const globals = globalThis as unknown as Globals;
const nodeThreads = globals.process?.getBuiltinModule?.("node:worker_threads");
const nodeFiles = globals.process?.getBuiltinModule?.("node:fs/promises");

const nodePort = (port: NodePort): Port => ({
  send: (message) => port.postMessage(message),
  listen: (receive) => port.on("message", receive),
});

const webPort = (port: WebPort): Port => ({
  send: (message) => port.postMessage(message),
  listen: <Message>(receive: (message: Message) => void) =>
    port.addEventListener("message", ({ data }: { data: Message }) => receive(data)),
});

export function startThread(script: URL): Thread {
  if (nodeThreads) {
    // The flags of the user's process, such as --input-type, are not for this script.
    const worker = new nodeThreads.Worker(script, { execArgv: [] });
    return {
      ...nodePort(worker),
      onFailure(report) {
        worker.on("error", (error) => report(String(error)));
        worker.on("exit", (code) => report(`its thread ended with code ${code}`));
      },
      terminate: () => worker.terminate(),
    };
  }
  const worker = new globals.Worker(script, { type: "module" });
  return {
    ...webPort(worker),
    onFailure: (report) =>
      worker.addEventListener("error", ({ message }: { message?: string }) =>
        report(message ?? `${script} is missing`),
      ),
    terminate: async () => worker.terminate(),
  };
}

/** Inside a thread: the line to its owner. */
export const ownerPort = (): Port => (nodeThreads ? nodePort(nodeThreads.parentPort) : webPort(globals));

export async function readAsset(url: URL): Promise<Uint8Array> {
  if (nodeFiles) return nodeFiles.readFile(url);
  const response = await fetch(url);
  if (!response.ok) throw new Error(`${url} is missing`);
  return new Uint8Array(await response.arrayBuffer());
}

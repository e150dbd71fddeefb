declare module "@litertjs/core/wasm/litert_wasm_compat_internal.js" {
  export default function createModule(settings: object): Promise<unknown>;
}

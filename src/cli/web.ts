import type { Command } from "commander";
import { addExamples, wholeNumber } from "./options.js";

export function registerWeb(program: Command): void {
  const command = program
    .command("web")
    .description("serve the page that converts in the browser, on this machine only")
    .option("--port <number>", "the port; 0 takes any free one", wholeNumber, 8470)
    .action(async ({ port }: { port: number }) => {
      const { servePage } = await import("../node/page-server.js");
      console.log(`The page is at ${await servePage(port)} (Ctrl-C stops it)`);
    });
  addExamples(command, "web --port 8080");
}

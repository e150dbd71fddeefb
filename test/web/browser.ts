import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { delimiter, join, resolve } from "node:path";
import { type BrowserContextOptions, chromium, type Page } from "playwright-core";
import { afterAll, afterEach, beforeAll, expect } from "vitest";

export const CLI = resolve("dist/cli/main.js");

function findChromium(): string {
  const names = ["chromium", "chromium-browser", "google-chrome"];
  const found = process.env.PATH.split(delimiter)
    .flatMap((folder) => names.map((name) => join(folder, name)))
    .find(existsSync);
  if (!found) throw new Error(`None of ${names.join(", ")} is on PATH`);
  return found;
}

/** Starts `tensorferry web` and a browser. `problems` collects page errors and requests to other places. */
async function startSite() {
  const server = spawn(process.execPath, [CLI, "web", "--port", "0"], { stdio: ["ignore", "pipe", "inherit"] });
  const [url] = /http:\S+/.exec(String(await once(server.stdout, "data")));
  const browser = await chromium.launch({ executablePath: findChromium() });
  const problems: string[] = [];
  return {
    url,
    problems,
    async open(options: BrowserContextOptions = {}): Promise<Page> {
      for (const context of browser.contexts()) await context.close();
      const context = await browser.newContext({ viewport: { width: 1280, height: 900 }, ...options });
      context.setDefaultTimeout(90_000);
      context.on(
        "request",
        (request) => request.url().replace("blob:", "").startsWith(url) || problems.push(request.url()),
      );
      context.on("weberror", (error) => problems.push(error.error().message));
      context.on("console", (message) => message.type() === "error" && problems.push(message.text()));
      const page = await context.newPage();
      await page.goto(url);
      return page;
    },
    async stop() {
      await browser.close();
      server.kill();
    },
  };
}

/** A site for the tests of one file, each of which has to leave it without problems. */
export function useSite() {
  let site: Awaited<ReturnType<typeof startSite>>;
  beforeAll(async () => {
    site = await startSite();
  });
  afterEach(() => expect(site.problems.splice(0)).toEqual([]));
  afterAll(() => site.stop());
  return {
    get url() {
      return site.url;
    },
    open: (options?: BrowserContextOptions) => site.open(options),
    async openExample(options?: BrowserContextOptions) {
      const page = await site.open(options);
      await page.getByRole("button", { name: "Try an example" }).click();
      await page.locator("#workspace").waitFor();
      return page;
    },
  };
}

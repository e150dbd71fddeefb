import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { delimiter, join, resolve } from "node:path";
import { type BrowserContextOptions, chromium, type Page } from "playwright-core";

const CLI = resolve("dist/cli/main.js");

function findChromium(): string {
  const names = ["chromium", "chromium-browser", "google-chrome"];
  const found = process.env.PATH.split(delimiter)
    .flatMap((folder) => names.map((name) => join(folder, name)))
    .find(existsSync);
  if (!found) throw new Error(`None of ${names.join(", ")} is on PATH`);
  return found;
}

/** Starts `tensorferry web` and a browser. `problems` collects page errors and requests to other places. */
export async function startSite() {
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

export async function download(page: Page): Promise<{ name: string; bytes: Buffer }> {
  const [file] = await Promise.all([
    page.waitForEvent("download"),
    page.getByRole("link", { name: "Download" }).click(),
  ]);
  return { name: file.suggestedFilename(), bytes: readFileSync(await file.path()) };
}

/** Runs the command line that the page shows, through a shell as a user would. */
export async function runShownCommand(page: Page, cwd: string): Promise<void> {
  const line = await page.locator("figure pre").first().textContent();
  execFileSync("sh", ["-c", `tensorferry() { "$NODE" "$CLI" "$@"; }; ${line}`], {
    cwd,
    env: { ...process.env, NODE: process.execPath, CLI },
  });
}

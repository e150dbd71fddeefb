/** What a user does on the page. */
import { execFileSync } from "node:child_process";
import { cpSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import type { Page } from "playwright-core";
import { expect } from "vitest";
import { scratch } from "../harness/files.js";
import { PYTHON } from "../harness/python.js";
import { CLI } from "./browser.js";

export const press = (page: Page, name: string) => page.getByRole("button", { name, exact: true }).click();

/** Does what starts a job, and gives what the page complains of once that has ended. */
export async function complaintAfter(page: Page, action: () => Promise<unknown>): Promise<string> {
  await Promise.all([page.waitForEvent("worker"), action()]);
  await page.locator("#busy").waitFor({ state: "hidden" });
  return page.locator("#error").textContent();
}

export async function succeed(page: Page, action: () => Promise<unknown>): Promise<void> {
  expect(await complaintAfter(page, action)).toBe("");
}

export const choose = (page: Page, paths: string | string[], input = "#files") =>
  succeed(page, () => page.setInputFiles(input, paths));

export async function drop(page: Page, paths: string[]): Promise<void> {
  const dataTransfer = await page.evaluateHandle(
    (files) => {
      const transfer = new DataTransfer();
      for (const { name, bytes } of files) transfer.items.add(new File([new Uint8Array(bytes)], name));
      return transfer;
    },
    paths.map((path) => ({ name: basename(path), bytes: [...readFileSync(path)] })),
  );
  await succeed(page, () => page.dispatchEvent("#drop", "drop", { dataTransfer }));
}

export async function convertTo(page: Page, target: string): Promise<void> {
  await page.getByRole("radio", { name: target }).check();
  await succeed(page, () => press(page, "Convert"));
}

export async function find(page: Page, text: string): Promise<void> {
  await page.getByRole("searchbox").fill(text);
  await page.keyboard.press("Enter");
}

export function folderWithExample(): string {
  const folder = scratch();
  cpSync("examples/lstm.onnx", join(folder, "lstm.onnx"));
  return folder;
}

export async function download(page: Page): Promise<{ name: string; bytes: Buffer }> {
  const [file] = await Promise.all([
    page.waitForEvent("download"),
    page.getByRole("link", { name: "Download" }).click(),
  ]);
  return { name: file.suggestedFilename(), bytes: readFileSync(await file.path()) };
}

/** Runs the command line that the page shows, through a shell as a user would, and gives it. */
export async function runShownCommand(page: Page, cwd: string): Promise<string> {
  const line = await page.locator("figure pre").first().textContent();
  execFileSync("sh", ["-c", `tensorferry() { "$NODE" "$CLI" "$@"; }; ${line}`], {
    cwd,
    env: { ...process.env, NODE: process.execPath, CLI },
    timeout: 120_000,
  });
  return line;
}

/** The download has to be what the command that is shown writes in `cwd`. */
export async function expectSameAsCommand(page: Page, cwd: string): Promise<{ name: string; line: string }> {
  const { name, bytes } = await download(page);
  const line = await runShownCommand(page, cwd);
  expect(bytes.equals(readFileSync(join(cwd, name)))).toBe(true);
  return { name, line };
}

export async function runShownPython(page: Page, cwd: string): Promise<string> {
  const lines = await page.locator("figure pre").last().textContent();
  execFileSync(PYTHON, ["-c", `${lines}\nassert len(outputs) > 0`], { cwd, stdio: "pipe", timeout: 120_000 });
  return lines;
}

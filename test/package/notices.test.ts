import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { noticesFor } from "../../scripts/notices/notices.mjs";
import { scratch } from "../harness/files.js";

/** Gives the path of the package's script. */
function install(root: string, manifest: object, files: Record<string, string> = {}): string {
  const folder = join(root, "node_modules", manifest.name);
  mkdirSync(folder, { recursive: true });
  const all = { "package.json": JSON.stringify({ version: "1.0.0", ...manifest }), "index.js": "", ...files };
  for (const [name, text] of Object.entries(all)) writeFileSync(join(folder, name), text);
  return join(folder, "index.js");
}

const noticesOf = (manifest: object, files?: Record<string, string>) =>
  noticesFor([install(scratch(), manifest, files)]);

test("a package's own text and its notice are taken as they are", () => {
  const files = { "LICENSE.md": readFileSync("LICENSE", "utf8"), NOTICE: "With thanks to the pilots." };
  const notices = noticesOf({ name: "@port/quay", license: "MIT" }, files);
  for (const text of ["@port/quay 1.0.0 (MIT)", ...Object.values(files)]) expect(notices).toContain(text.trim());
});

test("a package with no text gets each standard one, under the copyright lines of its source", () => {
  const notices = noticesOf(
    { name: "quay", license: "(Apache-2.0 AND BSD-3-Clause)" },
    { "index.js": "// Copyright 2020 Quay Ltd.\n", LICENSE: "See the web site." },
  );
  expect(notices).toMatch(/Copyright 2020 Quay Ltd\.\n\nApache License.*END OF TERMS.*Redistribution and use in/s);
  expect(notices).not.toContain("<year>");
});

test.each([
  [{ author: "Quay Ltd." }, /not a standard licence/],
  [{ author: "Quay Ltd.", license: "SEE LICENSE IN TERMS" }, /not a standard licence/],
  [{ license: "MIT" }, /no holder/],
])("%j without a text is an error", (manifest, message) => {
  expect(() => noticesOf({ name: "quay", ...manifest })).toThrow(message);
});

test("so is a dependency without a text, which the package may have built in", () => {
  const root = scratch();
  install(root, { name: "rope", author: "Quay Ltd." });
  const script = install(root, { name: "quay", license: "MIT", author: "Quay Ltd.", dependencies: { rope: "1" } });
  expect(() => noticesFor([script])).toThrow(/^rope /);
});

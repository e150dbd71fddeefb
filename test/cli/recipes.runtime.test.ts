import { cpSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { scratch } from "../harness/files.js";
import { PYTHON } from "../harness/python.js";
import { tensorferry } from "./command.js";
import { smallModel } from "./small-models.js";

const recipes = readFileSync("docs/recipes.md", "utf8").split("\n## ").slice(1);

test.each(recipes.map((recipe) => [recipe.split("\n")[0], recipe]))("%s", async (_, recipe) => {
  const cwd = scratch();
  cpSync(await smallModel(), cwd, { recursive: true });
  const lines = recipe.match(/^tensorferry .*/gm) ?? [];
  expect(lines.length).toBeGreaterThan(0);
  for (const line of lines) {
    const args = line.split(" ").map((word) => (word === "python3" ? PYTHON : word));
    const { status, stdout, stderr } = tensorferry(args.slice(1), { cwd });
    expect({ line, status, stderr }).toEqual({ line, status: 0, stderr: "" });
    expect(stdout).not.toContain("interpreter");
  }
});

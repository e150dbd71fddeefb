// Builds the package when it is installed or packed. `npx tensorferry` in a clone runs this too, and should not wait for it.
import { execSync } from "node:child_process";
import { existsSync } from "node:fs";

if (process.env.npm_command !== "exec" || !existsSync("dist/cli/main.js"))
  execSync("npm run build", { stdio: "inherit" });

// Converts with a built library, once for each line of JSON on standard input, and answers with a line.
import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";

const { convert, UnsupportedError } = await import(pathToFileURL(`${process.argv[2]}/index.js`));

async function answer({ model, options }) {
  try {
    const { notes, firmware } = await convert(model, options);
    return { notes, arenaBytes: firmware?.arenaBytes };
  } catch (error) {
    if (error instanceof UnsupportedError) return { refusal: error.blockers[0].reason };
    return { crash: `${error.name}: ${error.message}` };
  }
}

for await (const line of createInterface({ input: process.stdin })) {
  console.log(JSON.stringify(await answer(JSON.parse(line))));
}

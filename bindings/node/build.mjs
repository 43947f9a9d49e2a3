// Builds dist/: the Rust addon, and the JavaScript and types from lib/. npm runs this on a pack or a git install.
import { execFileSync } from "node:child_process";
import { copyFileSync, mkdirSync, rmSync } from "node:fs";
import { createRequire } from "node:module";
import { fileURLToPath } from "node:url";

const cwd = fileURLToPath(new URL(".", import.meta.url));
const dist = new URL("dist/", import.meta.url);

function buildAddon() {
  const command = "build --release --locked -p kpart-node --message-format=json-render-diagnostics";
  let messages;
  try {
    messages = execFileSync("cargo", command.split(" "), {
      cwd,
      encoding: "utf8",
      stdio: ["ignore", "pipe", "inherit"],
    });
  } catch (error) {
    if (error.code !== "ENOENT") throw error;
    throw new Error("building kpart needs Rust, and cargo is not on the PATH", { cause: error });
  }
  const artifact = messages
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line))
    .find((message) => message.reason === "compiler-artifact" && message.target.name === "kpart_node");
  return artifact.filenames[0];
}

const addon = buildAddon();
rmSync(dist, { recursive: true, force: true });
mkdirSync(dist);
copyFileSync(addon, new URL(`kpart.${process.platform}-${process.arch}.node`, dist));

// The clients' types are not installed for a user's build, so `make test` does the checking.
const tsc = createRequire(import.meta.url).resolve("typescript/bin/tsc");
execFileSync(process.execPath, [tsc, "--noCheck", "--types", "null"], { cwd, stdio: "inherit" });

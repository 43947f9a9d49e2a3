// Gives programs outside this folder the clients that are installed in it.
import { createRequire } from "node:module";

export const requireClient = createRequire(import.meta.url);
export const importClient = (name) => import(name);

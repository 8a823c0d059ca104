#!/usr/bin/env node
import { setFlagsFromString } from "node:v8";
import { readProgramsFolder } from "../config/folders.ts";
import { getPackagePath } from "../lib/disk.ts";
import { runWithCodeCache } from "./code-cache.ts";

// Most commands end before optimised code pays off, and optimising it takes a core from Helm. Later V8s lack this flag.
if (process.versions.v8.startsWith("11.")) setFlagsFromString("--interrupt-budget=1000000");
// On a machine with much memory, V8 would let the heap grow to four times what is in use.
setFlagsFromString("--heap-growing-percent=100");

// Compiled code is as trusted as a program, so it is not kept in the cache folder, which CI jobs share.
runWithCodeCache(getPackagePath("dist/src/cli/program.cjs"), process.argv[2] ?? "", readProgramsFolder(process.env));

#!/usr/bin/env node
import { setFlagsFromString } from "node:v8";
import { readProgramsFolder } from "../config/folders.ts";
import { getPackagePath } from "../lib/disk.ts";
import { runWithCodeCache } from "./code-cache.ts";
import { listEngineFlags } from "./engine-flags.ts";

const command = process.argv[2] ?? "";
for (const flag of listEngineFlags(command, process.versions.v8)) setFlagsFromString(flag);

// Compiled code is as trusted as a program, so it is not kept in the cache folder, which CI jobs share.
runWithCodeCache(getPackagePath("dist/src/cli/program.cjs"), command, readProgramsFolder(process.env));

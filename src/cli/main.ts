#!/usr/bin/env node
import { readProgramsFolder } from "../config/folders.ts";
import { getPackagePath } from "../lib/disk.ts";
import { runWithCodeCache } from "./code-cache.ts";

// Compiled code is as trusted as a program, so it is not kept in the cache folder, which CI jobs share.
runWithCodeCache(getPackagePath("dist/src/cli/program.cjs"), process.argv[2] ?? "", readProgramsFolder(process.env));

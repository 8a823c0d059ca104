apiVersion: v2
name: web
description: The one chart of the benchmark's fleet.
version: 1.0.0

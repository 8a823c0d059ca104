# What runs in dev.
image:
  tag: "1.5.0"

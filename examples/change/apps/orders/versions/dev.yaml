# What runs in dev.
image:
  tag: "1.6.0"

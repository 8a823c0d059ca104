# What runs in staging.
image:
  tag: "1.5.0"

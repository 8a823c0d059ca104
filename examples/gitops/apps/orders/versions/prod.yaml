# What runs in prod.
image:
  tag: "1.4.0"

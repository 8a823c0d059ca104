apiVersion: v2
name: sensor
version: 0.1.0

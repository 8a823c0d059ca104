image:
  repository: registry.example.com/orders

models:
  - name: liftmart_published
    description: The runs that were ever published, and which of them the marts show. Every mart joins to it.

# Embedded Spark, with its Parquet files and metastore in the project's warehouse/ folder.
liftmart:
  target: embedded
  outputs:
    embedded:
      type: sparkpy
      schema: liftmart
      threads: 2
      # Any Spark setting can go here, such as spark.driver.memory: 8g.
      server_side_parameters: {}

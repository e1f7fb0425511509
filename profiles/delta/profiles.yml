# Embedded Spark that reads and writes Delta tables. Choose the target for your PySpark.
# Spark downloads the jars when it first starts. A cluster that has Delta needs only `publish`.
liftmart:
  target: spark_4_3
  outputs:
    spark_4_3: &newest
      type: sparkpy
      schema: liftmart
      threads: 2
      # Without `marts`, all of them are published.
      publish:
        - {to: delta, schema: marts, marts: [att, htt, cautions, action_value, runs]}
      server_side_parameters: &settings
        spark.jars.packages: io.delta:delta-spark_4.3_2.13:4.5.0
        spark.sql.extensions: io.delta.sql.DeltaSparkSessionExtension
        spark.sql.catalog.spark_catalog: org.apache.spark.sql.delta.catalog.DeltaCatalog
        spark.databricks.delta.snapshotPartitions: "2"  # the default, 50, is for a cluster
    spark_4_1:
      <<: *newest
      server_side_parameters:
        <<: *settings
        spark.jars.packages: io.delta:delta-spark_4.1_2.13:4.4.1
    spark_4_0:
      <<: *newest
      server_side_parameters:
        <<: *settings
        spark.jars.packages: io.delta:delta-spark_4.0_2.13:4.4.1
    spark_3_5:
      <<: *newest
      server_side_parameters:
        <<: *settings
        spark.jars.packages: io.delta:delta-spark_2.12:3.3.3

# Embedded Spark that reads and writes Iceberg tables. Choose the target for your PySpark.
# Iceberg 1.12 has no jar for a Spark after 4.1, so: pip install 'pyspark==4.1.*'
liftmart:
  target: spark_4_1
  outputs:
    spark_4_1: &newest
      type: sparkpy
      schema: liftmart
      threads: 2
      # Without `marts`, all of them are published.
      publish:
        - {to: iceberg, schema: lake.marts, marts: [att, htt, cautions, action_value, runs]}
      server_side_parameters: &settings
        spark.jars.packages: org.apache.iceberg:iceberg-spark-runtime-4.1_2.13:1.12.0
        spark.sql.extensions: org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions
        # Your Iceberg catalog, here a folder. A spec names its tables as lake.SCHEMA.TABLE.
        spark.sql.catalog.lake: org.apache.iceberg.spark.SparkCatalog
        spark.sql.catalog.lake.type: hadoop
        spark.sql.catalog.lake.warehouse: "{{ env_var('LIFTMART_LAKE') }}"
        # For dbt models with file_format: iceberg, which live in Spark's own catalog.
        spark.sql.catalog.spark_catalog: org.apache.iceberg.spark.SparkSessionCatalog
        spark.sql.catalog.spark_catalog.type: hive
        # These let Iceberg open the embedded metastore. Remove them if you have one of your own.
        spark.hadoop.datanucleus.connectionPoolingType: DBCP
        spark.hadoop.datanucleus.schema.autoCreateAll: "true"
        spark.hadoop.hive.metastore.schema.verification: "false"
        spark.hadoop.iceberg.engine.hive.lock-enabled: "false"
    spark_4_0:
      <<: *newest
      server_side_parameters:
        <<: *settings
        spark.jars.packages: org.apache.iceberg:iceberg-spark-runtime-4.0_2.13:1.12.0
    spark_3_5:
      <<: *newest
      server_side_parameters:
        <<: *settings
        spark.jars.packages: org.apache.iceberg:iceberg-spark-runtime-3.5_2.12:1.12.0

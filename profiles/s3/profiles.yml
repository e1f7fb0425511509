# The warehouse on S3, with a Hive metastore in PostgreSQL, which any number of machines can share.
# Choose the target for your PySpark. The keys come from AWS_ACCESS_KEY_ID and
# AWS_SECRET_ACCESS_KEY, or from the machine's role. For a cluster, add the settings in ../cluster.
liftmart:
  target: spark_4_3
  outputs:
    spark_4_3: &newest
      type: sparkpy
      schema: liftmart
      threads: 2
      server_side_parameters: &settings
        spark.jars.packages: org.apache.hadoop:hadoop-aws:3.5.0,org.postgresql:postgresql:42.7.15
        spark.sql.warehouse.dir: "{{ env_var('LIFTMART_WAREHOUSE') }}"  # s3a://bucket/folder
        spark.hadoop.fs.s3a.endpoint.region: "{{ env_var('AWS_REGION') }}"
        # These two are for a store other than Amazon's.
        spark.hadoop.fs.s3a.endpoint: "{{ env_var('LIFTMART_S3_ENDPOINT', '') }}"
        spark.hadoop.fs.s3a.path.style.access: "true"
        # Spark mostly reads a column or two of large files, so reading ahead would be wasted.
        spark.hadoop.fs.s3a.input.stream.type: classic
        spark.hadoop.fs.s3a.experimental.input.fadvise: random
        # A step is registered only once it is whole, so Spark's own care would be wasted.
        spark.hadoop.mapreduce.fileoutputcommitter.marksuccessfuljobs: "false"
        # With a metastore service, put spark.hadoop.hive.metastore.uris in place of the rest.
        spark.hadoop.javax.jdo.option.ConnectionURL: "{{ env_var('LIFTMART_METASTORE_URL') }}"
        spark.hadoop.javax.jdo.option.ConnectionDriverName: org.postgresql.Driver
        spark.hadoop.javax.jdo.option.ConnectionUserName: "{{ env_var('LIFTMART_METASTORE_USER') }}"
        spark.hadoop.javax.jdo.option.ConnectionPassword: "{{ env_var('DBT_ENV_SECRET_METASTORE') }}"
        # In an empty database, Hive then makes its own tables. Remove these four if it has them.
        spark.hadoop.datanucleus.schema.autoCreateAll: "true"
        spark.hadoop.hive.metastore.schema.verification: "false"
        spark.hadoop.datanucleus.autoStartMechanism: MetaData
        spark.hadoop.datanucleus.autoStartMetaDataFiles: /package.jdo
    spark_4_1:
      <<: *newest
      server_side_parameters:
        <<: *settings
        spark.jars.packages: org.apache.hadoop:hadoop-aws:3.4.2,org.postgresql:postgresql:42.7.15
    spark_4_0:
      <<: *newest
      server_side_parameters:
        <<: *settings
        spark.jars.packages: org.apache.hadoop:hadoop-aws:3.4.1,org.postgresql:postgresql:42.7.15
    spark_3_5:
      <<: *newest
      server_side_parameters:
        <<: *settings
        spark.jars.packages: org.apache.hadoop:hadoop-aws:3.3.4,org.postgresql:postgresql:42.7.15

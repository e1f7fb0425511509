# The driver runs in dbt's process. docs/clusters.md says which of these have been run.
liftmart:
  target: standalone
  outputs:
    standalone:
      type: sparkpy
      schema: liftmart
      threads: 2
      server_side_parameters: &shared
        spark.master: "{{ env_var('LIFTMART_MASTER') }}"
        # Storage that every executor sees: a mount as file:/..., or s3a://, hdfs:// or gs://.
        spark.sql.warehouse.dir: "{{ env_var('LIFTMART_WAREHOUSE') }}"
        # Empty keeps a Derby metastore in the project's folder.
        spark.hadoop.hive.metastore.uris: "{{ env_var('LIFTMART_METASTORE', '') }}"
        spark.driver.memory: 4g
        spark.executor.memory: "{{ env_var('LIFTMART_EXECUTOR_MEMORY', '8g') }}"
        spark.sql.shuffle.partitions: "{{ env_var('LIFTMART_PARTITIONS', '2000') }}"
        spark.executorEnv.OMP_NUM_THREADS: "1"

    yarn:
      type: sparkpy
      schema: liftmart
      threads: 2
      server_side_parameters:
        <<: *shared
        spark.master: yarn
        # The fitting is done in Python, outside the JVM's heap: allow 2 GB for each core.
        spark.executor.cores: "4"
        spark.executor.memoryOverhead: 8g

    kubernetes:
      type: sparkpy
      schema: liftmart
      threads: 2
      server_side_parameters:
        <<: *shared
        spark.kubernetes.container.image: "{{ env_var('LIFTMART_IMAGE') }}"
        spark.driver.host: "{{ env_var('POD_IP') }}"
        spark.executor.instances: "16"
        spark.executor.cores: "4"
        spark.executor.memoryOverhead: 8g

    connect:
      type: sparkpy
      schema: liftmart
      threads: 2
      server_side_parameters:
        spark.remote: "{{ env_var('LIFTMART_REMOTE') }}"

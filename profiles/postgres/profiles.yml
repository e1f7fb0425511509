# Embedded Spark, with the marts copied to PostgreSQL after each build.
liftmart:
  target: embedded
  outputs:
    embedded:
      type: sparkpy
      schema: liftmart
      threads: 2
      publish:
        - to: postgres
          url: "{{ env_var('DBT_ENV_SECRET_POSTGRES') }}"  # postgresql://user:password@host/database
          schema: liftmart

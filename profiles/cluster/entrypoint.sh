#!/usr/bin/env bash
# Kubernetes starts an executor with the one word "executor". Anything else is run as it is.
set -euo pipefail
[[ ${1:-} == executor ]] || exec "$@"
options=()
for name in "${!SPARK_JAVA_OPT_@}"; do options+=("${!name}"); done
exec java "${options[@]}" "-Xmx$SPARK_EXECUTOR_MEMORY" -cp "$(find_spark_home.py)/jars/*" \
  org.apache.spark.scheduler.cluster.k8s.KubernetesExecutorBackend \
  --driver-url "$SPARK_DRIVER_URL" --executor-id "$SPARK_EXECUTOR_ID" \
  --cores "$SPARK_EXECUTOR_CORES" --app-id "$SPARK_APPLICATION_ID" \
  --hostname "$SPARK_EXECUTOR_POD_IP" --podName "$SPARK_EXECUTOR_POD_NAME" \
  --resourceProfileId "$SPARK_RESOURCE_PROFILE_ID"

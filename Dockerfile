# One image for dbt and for Spark's executors on Kubernetes. It has no connector for S3, GCS or
# HDFS, so give it a mounted file: path, or add one.
FROM python:3.14-slim-trixie

RUN apt-get update \
    && apt-get install -y --no-install-recommends openjdk-25-jre-headless libgomp1 procps \
    && rm -rf /var/lib/apt/lists/*
COPY . /src
RUN pip install --no-cache-dir --constraint /src/constraints.txt /src \
    && install /src/profiles/cluster/entrypoint.sh /usr/local/bin/entrypoint \
    && rm -rf /src \
    && useradd --create-home liftmart

USER liftmart
WORKDIR /home/liftmart
ENTRYPOINT ["entrypoint"]
CMD ["liftmart", "--help"]

# The tag's version must be the one in requirements.txt, which pins everything that the slim image leaves out.
FROM apache/airflow:slim-3.3.2-python3.11

# universe_history_build reads its archives with git. Debian drops a version once it is superseded, so none is pinned.
USER 0
# hadolint ignore=DL3008
RUN apt-get update && apt-get install -y --no-install-recommends git && rm -rf /var/lib/apt/lists/*
# The image's user, airflow.
USER 50000
# A new volume takes its owner from the folder that it is mounted on. Without one, only root could write to it.
RUN mkdir -m 770 /opt/airflow/tickerbook

COPY --chown=airflow:0 . /tmp/tickerbook
RUN pip install --no-cache-dir --constraint /tmp/tickerbook/requirements.txt /tmp/tickerbook \
    && cp -r "$(tickerbook dags-folder)"/*.py "${AIRFLOW_HOME}/dags/"

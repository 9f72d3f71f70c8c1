# Airflow's own image with this package. Build it from the top of the checkout.
FROM apache/airflow:3.4.1
COPY --chown=airflow:root . /tmp/powerdag-airflow
# Naming Airflow's version keeps pip from changing it.
RUN pip install --no-cache-dir "apache-airflow==${AIRFLOW_VERSION}" "/tmp/powerdag-airflow[postgres]"

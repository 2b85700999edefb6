"""The Airflow tasks and params that belong to one area, and that two or more of its DAG files share."""

"""Every use of Airflow outside its public interface. tests/internals fails when Airflow changes one of them."""

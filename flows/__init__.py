"""The lifecycle, one Prefect flow a file."""

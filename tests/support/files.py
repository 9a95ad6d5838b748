"""Helpers that read directories for comparison."""


def read_files(directory):
    """Return the content of each file under `directory`, by its relative POSIX path."""
    return {
        path.relative_to(directory).as_posix(): path.read_bytes()
        for path in directory.rglob("*")
        if path.is_file()
    }

"""A system and processor, as each tool names it."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, kw_only=True)
class Target:
    """A platform and processor, with the names that conda and uv use for them."""

    processor: str
    conda_platform: str
    wheel_platform: str
    python_version: str

    @property
    def library(self) -> str:
        """The standard library's directory, relative to the installation's root."""
        return "Lib" if self.conda_platform == "win-64" else f"lib/python{self.python_version}"

    def get_site_packages(self, root: Path) -> Path:
        return root / self.library / "site-packages"


WINDOWS = Target(
    processor="amd64",
    conda_platform="win-64",
    wheel_platform="x86_64-pc-windows-msvc",
    python_version="3.14",
)
LINUX = Target(
    processor="amd64",
    conda_platform="linux-64",
    wheel_platform="x86_64-manylinux_2_34",
    python_version="3.15",
)
MACOS = Target(
    processor="arm64",
    conda_platform="osx-arm64",
    wheel_platform="aarch64-apple-darwin",
    python_version="3.14",
)

MINIMUM_GLIBC = "2.34"
MINIMUM_MACOS = "15.0"

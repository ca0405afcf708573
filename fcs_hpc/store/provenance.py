"""What a result came from: its data, its settings and the versions of the code."""

import json
import platform
from typing import Any

from fcs_hpc.store.hdf5 import storable
from fcs_hpc.version import VERSION

LIBRARIES = ("numpy", "pandas", "scikit-learn", "xgboost", "xgboost-cpu", "h5py")


def versions() -> dict[str, str]:
    from importlib import metadata

    found = {"fcs-hpc": VERSION, "python": platform.python_version()}
    for name in LIBRARIES:
        for distribution in metadata.distributions(name=name):
            found.setdefault(name, distribution.version)
    return found


def provenance(result: Any) -> dict[str, str]:
    """The attributes that say what a result of either method came from."""
    return {
        "settings": json.dumps(result.settings.describe()),
        "versions": json.dumps(versions()),
        "data_digest": result.digest,
        "dataset": storable(result.dataset),
        "target": storable(result.target_name),
        "task": result.task,
    }

"""Write 1,000 invented radiographs with their reports, in MIMIC-CXR's layout, and build them into FOLDER/data."""

import sys
from pathlib import Path

import radbench
from radbench.synthetic.source_files import write_mimic_cxr

if __name__ == "__main__":
    folder = Path(sys.argv[1] if len(sys.argv) > 1 else "phantoms")
    sources = write_mimic_cxr(folder / "sources", 1000, phantom_size=128)
    radbench.build_dataset(mimic_dir=sources, images=sources, out=folder / "data")
    print(f"The invented datasets are in {folder / 'data'}.")

"""`cod init`: copy the notebooks out for editing."""

from pathlib import Path
from typing import Any

from cod_lib.cli import arguments
from cod_lib.cli.notebook_files import packaged_notebooks
from cod_lib.core import InputError
from cod_lib.storage.files import write_atomically


def main(args: arguments.Init, options: dict[str, Any]) -> None:
    copies = {
        Path(args.folder, path.name): path.read_bytes()
        for path in packaged_notebooks().glob("*.ipynb")
    }
    for copy, content in copies.items():
        if copy.exists() and copy.read_bytes() != content:
            raise InputError(f"{copy} has changes that would be lost. Choose another folder.")
    for copy, content in copies.items():
        write_atomically(copy, content)
    print(f"Copied {len(copies)} notebooks. Run them with: cod run --notebooks {args.folder}")
    print(f"Or open {Path(args.folder, 'start_here.ipynb')} in JupyterLab.")

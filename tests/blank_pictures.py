"""A kernel that starts with this file makes its figures, but saves blank files for them."""

import io

from PIL import Image

from cod_lib.storage import figures


def blank(figure, kind):
    Image.new("RGB", (5, 5)).save(file := io.BytesIO(), "png")
    return file.getvalue()


if __name__ == "__main__":
    figures.render = blank

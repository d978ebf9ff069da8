"""Each row keeps its own line number, whatever stands before it."""

import pytest

from cod_lib import InputError
from cod_lib.reading.csv_files import parse_csv

UNTIDY = 'A title\n\na,b,\n"two\nlines", "x",\n  \n1,2,,,\na,b\n3,4,\n'


def test_titles_uneven_rows_and_fields_of_several_lines():
    table, _ = parse_csv(UNTIDY + "7,8,\n" * 5)
    assert table.head(3).to_dict("index") == {
        4: {"a": "two\nlines", "b": "x"},
        7: {"a": "1", "b": "2"},
        9: {"a": "3", "b": "4"},
    }


@pytest.mark.parametrize(
    ("row", "words"), [("5\n", "1 fields in line 400010"), ('5,"6\n', "line 400010: a quot")]
)
def test_a_fault_far_down_is_found_by_its_line(row, words):
    with pytest.raises(InputError, match=words):
        parse_csv(UNTIDY + "11,22,\n" * 400_000 + row + "7,8,\n")

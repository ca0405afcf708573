"""The formats of dates that the exports can read."""

import re
from typing import NamedTuple, Self

from fcs_hpc.errors import InputError
from fcs_hpc.table.times import ISO, ZONED, split_format
from fcs_hpc.wording import quoted

ISO_FIELDS = "%Y-%m-%d %H:%M:%S"
WIDTHS = {"Y": 4, "j": 3, "b": 3, "a": 3} | dict.fromkeys("ymdHIMSp", 2)
"""By strftime's letter. Only a field of a known width can be followed at once by another."""
OF_ANY_WIDTH = "BAf"


class DateFormat(NamedTuple):
    fields: str
    """The format proper, in strftime's letters."""
    is_zoned: bool
    first_year: int
    """The first that a year of two digits can mean."""

    @classmethod
    def of(cls, form: str) -> Self:
        form, first_year = split_format(form)
        fields = form.removesuffix(ZONED).rstrip()
        return cls(ISO_FIELDS if fields == ISO else fields, form.endswith(ZONED), first_year)

    def checked(self, column: str, language: str) -> Self:
        """Refuse what only strptime itself can read."""
        letters = set(re.findall("%(.?)", self.fields))
        words = re.search("[A-Za-z]", re.sub("%.", "", self.fields)) and letters & set("bBaAp")
        if letters - {*WIDTHS, *OF_ANY_WIDTH} or words or re.search("%[BAf]%", self.fields):
            raise InputError(
                f"{language} cannot read the dates of {quoted(column)}, whose format is "
                f"{quoted(self.fields)}. Export to Python, or train on dates written as 2024-12-31."
            )
        return self

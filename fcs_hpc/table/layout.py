"""What has to be known of the training file to read new rows in the same way."""

from dataclasses import dataclass

from fcs_hpc.reading.numerals import numeral


@dataclass(frozen=True)
class Layout:
    missing: tuple[str, ...] = ()
    """The user's own marks of a gap."""
    places: tuple[str, ...] = ()
    """Only for a file without a header: each column's name, or '' where it is blank."""

    @property
    def gap_numbers(self) -> list[float]:
        return [code.value(".") for code in map(numeral, self.missing) if code]

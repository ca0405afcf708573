"""What has to be known of the training file to read new rows in the same way."""

from dataclasses import dataclass

from fcs_hpc.reading.numerals import PERCENT, numeral


@dataclass(frozen=True)
class Layout:
    missing: tuple[str, ...] = ()
    """The user's own marks of a gap."""
    places: tuple[str, ...] = ()
    """Only for a file without a header: each column's name, or '' where it is blank."""
    gap_codes: tuple[tuple[str, float], ...] = ()
    """Each column and number, such as -999, that was found to mark a gap in that column alone."""
    durations: tuple[str, ...] = ()
    """The columns that held durations or times of day, which count in seconds."""
    decimal: str = "."
    percent: float = PERCENT
    """What 1% counts."""
    parts: tuple[tuple[str, str], ...] = ()
    """Each part of the response, such as 'exposure', with the column that held it."""

    @property
    def exposure(self) -> str | None:
        """The column by which a model's rate is multiplied."""
        return dict(self.parts).get("exposure")

    @property
    def per(self) -> str | None:
        """The column by which the target has been divided."""
        return self.exposure or dict(self.parts).get("trials")

    def rate_name(self, target_name: str) -> str:
        return f"{target_name} / {self.per}" if self.per else target_name

    @property
    def gap_numbers(self) -> list[float]:
        return [code.value(".") for code in map(numeral, self.missing) if code]

    def gap_numbers_in(self, column: str) -> list[float]:
        """Every number that marks a gap in this column: the user's, and those that were found."""
        return [*self.gap_numbers, *(code for name, code in self.gap_codes if name == column)]

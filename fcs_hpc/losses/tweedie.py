"""The Tweedie deviance with a power between 1 and 2, for amounts of which many are 0."""

from fcs_hpc.losses.base import Pointwise
from fcs_hpc.losses.poisson import PoissonDeviance
from fcs_hpc.table.response import Response
from fcs_hpc.types import Floats


class TweedieDeviance(PoissonDeviance):
    """The variance grows as the mean to the `power`. At 1 that would be Poisson's."""

    name, ridge_name = "Tweedie deviance", "ridge tweedie"
    kernel = "tweedie"

    def __init__(self, power: float) -> None:
        self.option, self.degree = power, 2 - power

    def pointwise(self, response: Response, raw: Floats) -> Pointwise:
        """With a = 1 - power and b = 2 - power, the loss is m^b / b - y m^a / a + y^b / (a b)."""
        y, a, b = response.target, 1 - self.option, self.degree
        own, observed = self.link.inverse(b * raw), y * self.link.inverse(a * raw)
        loss = own / b - observed / a + y**b / (a * b)
        return Pointwise(loss.clip(0), own - observed, b * own - a * observed)

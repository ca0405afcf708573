"""One offline page on a model's scores on another table."""

from pathlib import Path

from matplotlib.figure import Figure

from fcs_hpc.assessment.validating import Validation
from fcs_hpc.report import diagnostics
from fcs_hpc.report.page import write_page
from fcs_hpc.report.style import BLUE, GREY, add_legend, new_panels, plain, styled
from fcs_hpc.report.survival_figure import draw_groups


@styled()
def write_validation_report(validation: Validation, table_name: str, path: Path) -> None:
    result, predictions, risks = validation.result, validation.predictions, validation.risks
    write_page(
        path,
        "validation.html",
        title=f"The model of {result.target_name}, scored on {table_name}",
        trained_on=result.dataset,
        equation=result.model.equation.splitlines() if result.model else [],
        exhibits=validation.exhibits(),
        calibration_figure=_calibration_figure(validation),
        roc_figure=diagnostics.curves_figure(predictions, False) if result.labels else None,
        decision_figure=diagnostics.decision_figure(risks) if risks else None,
    )


def _calibration_figure(validation: Validation) -> Figure | None:
    if not validation.calibration:
        return None
    result, predictions = validation.result, validation.predictions
    figure, axes = new_panels(1 + (predictions.response.event is not None), across=2, height=3.2)
    _, predicted, observed = zip(*map(dict.values, validation.bins), strict=True)
    axes[0].plot(predicted, observed, color=BLUE, marker="o")
    axes[0].axline((predicted[0],) * 2, slope=1, color=GREY, lw=0.8, ls="--")
    axes[0].set(title=plain(validation.calibration.subject), xlabel="predicted", ylabel="observed")
    if (model := result.model) and model.hazard:
        trained = model.predict(result.outputs[result.train_rows])
        entries = draw_groups(axes[1], model, trained, predictions.values, predictions.response)
        add_legend(figure, entries, loc="outside lower center", ncols=len(entries))
    return figure

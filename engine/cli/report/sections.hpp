#pragma once

// Renders the sections of the report page.

#include "cli/report/markup.hpp"
#include "cli/report/report_data.hpp"

namespace weald::cli {

/// Returns the heading suffix that states which rows are scored.
std::string_view get_mode_label(EvaluationMode mode);

Markup render_metric_table(const ReportData& report);
Markup render_class_scores_section(const ReportData& report);
/// Renders the ROC and precision-recall curves. Returns empty markup if no class has a curve.
Markup render_threshold_sections(const ReportData& report);

Markup render_scores_section(const ReportData& report);
Markup render_error_curve_section(const ReportData& report);
Markup render_confusion_section(const ReportData& report);
Markup render_calibration_section(const ReportData& report);
Markup render_residuals_section(const ReportData& report);
Markup render_survival_section(const ReportData& report);
/// Returns empty markup if the model has no `quantiles`.
Markup render_coverage_section(const ReportData& report);

Markup render_importance_section(const ReportData& report);
Markup render_dependence_section(const ReportData& report);
/// Returns empty markup if there are fewer than two features.
Markup render_boundary_section(const ReportData& report);

/// Returns a table cell whose background is shaded by `intensity` in [0, 1].
inline Markup render_shaded_cell(std::string_view text, double intensity) {
  return format_markup(R"html(<td style="background:rgb(0 114 178/{:.2f})">{}</td>)html",
                       0.6 * intensity, text);
}

}  // namespace weald::cli

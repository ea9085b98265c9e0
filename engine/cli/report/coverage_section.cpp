// The report section on the coverage of quantile bands.

#include "cli/output/coverage.hpp"
#include "cli/report/plot.hpp"
#include "cli/report/sections.hpp"

namespace weald::cli {

Markup render_coverage_section(const ReportData& report) {
  if (!report.forest.options().quantiles) return {};
  const Quantiles quantiles(report.forest, report.thread_count);
  CoverageEvaluation evaluation = make_coverage_evaluation(quantiles);
  Markup note;
  if (report.mode == EvaluationMode::out_of_bag) {
    evaluation.add_oob_rows(report.thread_count);
    note = format_markup(
        "<p>These rows also calibrated the quantiles, so only held-out rows can confirm the "
        "coverage.</p>");
  } else {
    evaluation.add_rows(report.x, report.actual_values, report.weights, report.thread_count);
    note = format_markup("<p>Coverage is too high on rows that the forest was trained on.</p>");
  }
  if (!quantiles.get_warning().empty())
    note += format_markup(R"(<p class="warning">Warning: {}.</p>)", quantiles.get_warning());
  Markup table = format_markup(
      "<tr><th>Nominal</th><th>Covered</th><th>Below</th><th>Above</th><th>Mean width</th></tr>");
  for (const BandCoverage& band : evaluation.compute_coverages()) {
    table += format_markup(
        R"(<tr><th scope="row">{:.0f}%</th><td>{:.1f}%</td><td>{:.1f}%</td><td>{:.1f}%</td><td>{}</td></tr>)",
        100 * band.nominal_coverage, 100 * band.coverage, 100 * band.fraction_below,
        100 * band.fraction_above, format_chart_number(band.mean_width));
  }
  return format_markup(
      R"(<section id="coverage"><h2>Coverage of quantile bands {}</h2>{}<div class="scroll"><table>{}</table></div></section>)",
      get_mode_label(report.mode), note, table);
}

}  // namespace weald::cli

// The report section on feature importance.

#include <algorithm>

#include "cli/output/summaries.hpp"
#include "cli/report/sections.hpp"

namespace weald::cli {
namespace {

std::string describe_ranking(const ReportData& report) {
  using Measure = FeatureRanking::Measure;
  const std::string_view error = report.is_classification() ? "error, in percentage points,"
                                                            : get_loss_name(report.schema().task);
  constexpr std::string_view kImpurityNote =
      "The last column is the fraction of the total impurity decrease in training, which favours "
      "features with many distinct values.";
  switch (report.ranking.measure) {
    case Measure::oob_permutation:
      return fmt::format(
          "Permutation importance: the increase in a tree's out-of-bag {} when the feature is "
          "permuted, ± its standard deviation over the trees. {}",
          error, kImpurityNote);
    case Measure::held_out_permutation:
      return fmt::format(
          "Permutation importance on the given rows: the increase in a tree's {} when the feature "
          "is permuted, ± its standard deviation over the trees. Any training rows in the file "
          "make "
          "noise look important. {}",
          error, kImpurityNote);
    case Measure::corrected:
      return fmt::format(
          "Bias-corrected impurity importance: the feature's fraction of the impurity decrease, "
          "minus that of a permuted copy, in a separate forest. Noise scores near 0. {}",
          kImpurityNote);
    case Measure::impurity:
      break;
  }
  return "The fraction of the total impurity decrease in training. It favours features with many "
         "distinct values, even if they are noise. An unbiased measure requires the unchanged "
         "training file, or new rows.";
}

/// The heading of the column before "Impurity", or empty markup if there is none.
Markup render_ranking_heading(const FeatureRanking& ranking) {
  if (ranking.measure == FeatureRanking::Measure::impurity) return {};
  return format_markup("<th>{}</th>", ranking.deviations.empty() ? "Corrected" : "Error increase");
}

Markup render_ranking_cell(const ReportData& report, std::size_t feature_index) {
  const FeatureRanking& ranking = report.ranking;
  if (ranking.measure == FeatureRanking::Measure::impurity) return {};
  const double score = ranking.scores[feature_index];
  if (ranking.deviations.empty()) return format_markup("<td>{:.1f}%</td>", 100 * score);
  const double scale_factor = report.is_classification() ? 100 : 1;
  return format_markup("<td>{:.3g} <small>±&nbsp;{:.2g}</small></td>", scale_factor * score,
                       scale_factor * ranking.deviations[feature_index]);
}

}  // namespace

Markup render_importance_section(const ReportData& report) {
  constexpr std::size_t kMaxFeatures = 15;
  const std::vector<double>& scores = report.ranking.scores;
  const std::vector<double> impurity_importances = report.forest.importances();
  const double max_score = std::ranges::max(scores);
  Markup table =
      format_markup(R"(<tr><th>Feature</th><td class="bar"></td>{}<th>Impurity</th></tr>)",
                    render_ranking_heading(report.ranking));
  for (const std::size_t i : get_top_indices(scores, kMaxFeatures)) {
    table += format_markup(
        R"(<tr><th scope="row"><bdi>{}</bdi></th><td class="bar"><i style="width:{:.1f}%"></i></td>{}<td>{:.1f}%</td></tr>)",
        get_feature_name(report.schema(), i), scores[i] > 0 ? 100 * scores[i] / max_score : 0,
        render_ranking_cell(report, i), 100 * impurity_importances[i]);
  }
  return format_markup(
      R"(<section id="importances"><h2>Importances{}</h2><p>{}</p><div class="scroll"><table>{}</table></div></section>)",
      scores.size() > kMaxFeatures ? fmt::format(": the top {} of {}", kMaxFeatures, scores.size())
                                   : "",
      describe_ranking(report), table);
}

}  // namespace weald::cli

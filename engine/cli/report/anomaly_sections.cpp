#include "cli/report/anomaly_sections.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "cli/input/read_options.hpp"
#include "cli/output/diagnostic_log.hpp"
#include "cli/output/summaries.hpp"
#include "cli/report/plot.hpp"
#include "tables/schema_binding.hpp"

namespace weald::cli {
namespace {

struct ScoredRow {
  std::size_t row;
  double score;
  std::vector<double> values;  ///< Encoded.
};

/// The score histogram and the highest-scoring rows of the batches so far.
struct AnomalySummary {
  static constexpr std::size_t kBinCount = 100;
  static constexpr std::size_t kMaxTopRows = 20;

  void add_batch(MatrixView x, std::span<const double> scores) {
    for (std::size_t row = 0; row < x.rows(); ++row, ++row_count) {
      const double score = scores[row];
      const auto bin = std::min(static_cast<std::size_t>(score * kBinCount), kBinCount - 1);
      ++(score > threshold ? outlier_counts : inlier_counts)[bin];
      outlier_count += static_cast<std::size_t>(score > threshold);
      if (top_rows.size() == kMaxTopRows && score <= top_rows.back().score) continue;
      ScoredRow& top_row = *top_rows.insert(
          std::ranges::upper_bound(top_rows, score, std::greater(), &ScoredRow::score),
          {row_count, score, {}});
      for (std::size_t column = 0; column < x.columns(); ++column)
        top_row.values.push_back(x(row, column));
      if (top_rows.size() > kMaxTopRows) top_rows.pop_back();
    }
  }

  double threshold;
  std::size_t row_count = 0;
  std::size_t outlier_count = 0;
  std::array<double, kBinCount> inlier_counts{};
  std::array<double, kBinCount> outlier_counts{};
  std::vector<ScoredRow> top_rows{};  ///< In descending order of score.
};

AnomalySummary summarize_anomaly_scores(const Forest& forest, const InputArguments& input,
                                        int thread_count) {
  DiagnosticLog log;
  tables::InputTable table =
      open_input(input, &forest.schema(), thread_count, tables::InputTable::LoadMode::one_batch);
  const tables::ColumnRoles roles = bind_columns(table, forest.schema(), /*needs_targets=*/false);
  AnomalySummary summary{.threshold = get_anomaly_threshold(forest)};
  do {
    load_with_schema(table, roles, forest.schema(), log.entries);
    const Matrix x = encode_features(table, roles, forest, log.entries);
    log.merge_entries();
    std::vector<double> scores(x.rows);
    forest.predict(x, scores, thread_count);
    summary.add_batch(x, scores);
  } while (table.advance_batch());
  if (summary.row_count == 0) throw DataError(table.path() + ": there are no rows to score");
  return summary;
}

Markup render_score_histogram(const AnomalySummary& summary) {
  constexpr double kBinWidth = 1.0 / AnomalySummary::kBinCount;
  std::vector<double> bin_edges{summary.threshold};
  double max_count = 0;
  for (std::size_t bin = 0; bin < AnomalySummary::kBinCount; ++bin) {
    const double count = summary.inlier_counts[bin] + summary.outlier_counts[bin];
    const double lower_edge = static_cast<double>(bin) * kBinWidth;
    if (count > 0) bin_edges.insert(bin_edges.end(), {lower_edge, lower_edge + kBinWidth});
    max_count = std::max(max_count, count);
  }
  Plot plot(Axis::from_values("Anomaly score", bin_edges), Axis::from_range("Rows", 0, max_count));
  // A single outlier must stay visible beside many inliers.
  const double min_bar_height = max_count / 100;
  for (std::size_t bin = 0; bin < AnomalySummary::kBinCount; ++bin) {
    const double lower_edge = static_cast<double>(bin) * kBinWidth;
    const std::array counts{summary.inlier_counts[bin], summary.outlier_counts[bin]};
    for (std::size_t series = 0; series < counts.size(); ++series) {
      if (counts[series] == 0) continue;
      const double bottom = series == 0 ? 0 : counts[0];
      plot.add_rectangle(
          {lower_edge, bottom},
          {lower_edge + kBinWidth, std::max(bottom + counts[series], min_bar_height)},
          get_series_color(series), 1);
    }
  }
  plot.add_reference_line({summary.threshold, 0}, {summary.threshold, max_count});
  plot.add_to_legend(get_series_color(0), "Inliers");
  plot.add_to_legend(get_series_color(1), "Outliers");
  return plot.render_figure();
}

Markup render_anomaly_scores_section(const AnomalySummary& summary) {
  return format_markup(
      R"(<section id="anomalies"><h2>Anomaly scores</h2><dl><div><dt>Rows</dt><dd>{}</dd></div>)"
      R"(<div><dt>Outliers</dt><dd>{} <small>({:.3g}%)</small></dd></div>)"
      R"(<div><dt>Threshold</dt><dd>{:.4g}</dd></div></dl><p>The sooner random splits isolate a )"
      R"(row, the higher its score. Rows above the dashed threshold are outliers.</p>{}</section>)",
      summary.row_count, summary.outlier_count,
      100 * static_cast<double>(summary.outlier_count) / static_cast<double>(summary.row_count),
      summary.threshold, render_score_histogram(summary));
}

std::string format_encoded_value(const Feature& feature, double value) {
  if (std::isnan(value)) return feature.has_categories() ? "missing or unseen" : "missing";
  if (feature.has_categories()) return feature.categories[static_cast<std::size_t>(value)];
  return fmt::format("{:.10g}{}", value, feature.encoding == Encoding::plain ? "" : " s");
}

Markup render_top_rows_section(const Forest& forest, const AnomalySummary& summary,
                               int thread_count) {
  constexpr std::size_t kMaxFeatures = 2;
  const Schema& schema = forest.schema();
  const Explainer explainer(forest, thread_count);
  Markup table = format_markup("<tr><th>Row</th><th>Score</th><th>Main features</th></tr>");
  for (const auto& [row, score, values] : summary.top_rows) {
    const std::vector<double> shap_values = explainer.shap_values(MatrixView::one_row(values));
    Markup features;
    for (const std::size_t i : get_top_indices(shap_values, kMaxFeatures)) {
      if (shap_values[i] <= 0) break;
      features +=
          format_markup("<div><bdi>{}</bdi> = <bdi>{}</bdi> <small>+{:.3f}</small></div>",
                        get_feature_name(schema, i),
                        format_encoded_value(schema.features[i], values[i]), shap_values[i]);
    }
    table += format_markup(R"(<tr><th scope="row">{}</th><td>{:.3f}</td><td>{}</td></tr>)", row + 1,
                           score, features);
  }
  return format_markup(
      R"(<section id="top-rows"><h2>Highest scores</h2><p>Rows are numbered from 1. Beside each )"
      R"(feature is its SHAP value: what it adds to the base score of {:.3f}.</p>)"
      R"(<div class="scroll"><table>{}</table></div></section>)",
      explainer.base_values().front(), table);
}

}  // namespace

Markup render_anomaly_sections(const Forest& forest, const InputArguments& input,
                               int thread_count) {
  const AnomalySummary summary = summarize_anomaly_scores(forest, input, thread_count);
  Markup sections = render_anomaly_scores_section(summary);
  sections += render_top_rows_section(forest, summary, thread_count);
  return sections;
}

}  // namespace weald::cli

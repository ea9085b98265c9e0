#include "cli/report/page.hpp"

#include "cli/output/summaries.hpp"
#include "cli/report/sections.hpp"

namespace weald::cli {
namespace {

constexpr std::string_view kStyle = R"css(
:root { color-scheme: light dark; --page: #f4f5f7; --card: #fff; --text: #1c2430; --muted: #566070;
  --border: #dfe3e8; --warn: #fff4d6 }
@media (prefers-color-scheme: dark) {
  :root { --page: #14181e; --card: #1e242c; --text: #e8ecf1; --muted: #a3adba; --border: #39424e;
    --warn: #463a16 }
}
* { box-sizing: border-box }
body { margin: 0 auto; padding: 12px; max-width: 1160px; background: var(--page); color: var(--text);
  font: 15px/1.45 system-ui, sans-serif; overflow-wrap: anywhere }
h1 { font-size: 1.6em; margin: .5em 0 .2em }
h2 { font-size: 1.1em; margin: 0 0 .4em }
p { margin: 0 0 .8em; color: var(--muted) }
main { display: flex; flex-wrap: wrap; gap: 12px }
section { flex: 1 1 420px; min-width: 0; padding: 14px; border-radius: 8px; background: var(--card);
  break-inside: avoid }
.wide { flex-basis: 100% }
.warning { padding: 8px 12px; border-radius: 6px; background: var(--warn); color: var(--text) }
dl { display: flex; flex-wrap: wrap; gap: 8px 40px; margin: 0 0 .8em }
dt, small, .y-title, .x-title { color: var(--muted) }
dd { margin: 0; font-size: 1.8em; font-weight: 600 }
.figures { display: grid; gap: 16px; grid-template-columns: repeat(auto-fill, minmax(min(320px, 100%), 1fr)) }
figure { margin: 0; min-width: 0; max-width: 560px }
.y-title, .x-title, .legend { font-size: .9em }
.x-title { padding-left: 11%; text-align: center }
svg { display: block; width: 100% }
text { fill: var(--muted); font-size: 12px }
.figures text { font-size: 14px }
@media (max-width: 480px) { text { font-size: 14px } }
polyline { fill: none; stroke-width: 2; stroke-linejoin: round }
#scores table { margin-bottom: .8em }
#boundary circle { stroke: var(--card); stroke-width: .5 }
.gridline { stroke: var(--border) }
.reference-line { stroke: var(--muted); stroke-dasharray: 4 4 }
.box { shape-rendering: crispEdges }
.legend { display: flex; flex-wrap: wrap; gap: 0 14px; margin: 4px 0 0; padding: 0; list-style: none }
.legend i { display: inline-block; width: 10px; height: 10px; margin-right: 5px; border-radius: 2px;
  outline: 1px solid var(--border) }
.scroll { overflow-x: auto }
table { border-collapse: collapse; font-size: .9em; font-variant-numeric: tabular-nums; overflow-wrap: normal }
th, td { padding: 3px 7px; text-align: right }
td { white-space: nowrap }
th:first-child { text-align: left }
th[scope=row] { font-weight: 400 }
th bdi { display: block; width: max-content; max-width: min(16em, 34vw); overflow-wrap: anywhere }
th[scope=col] bdi { margin-left: auto }
#importances table, .bar { width: 100% }
.bar i { display: block; height: 12px; border-radius: 2px; background: #0072b2 }
)css";

Markup render_options_section(const Forest& forest) {
  Markup options;
  for (const OptionDescription& option : describe_training(forest))
    options += format_markup("<li>{} = <bdi>{}</bdi></li>", option.name, option.value);
  return format_markup(
      R"(<section id="options" class="wide"><h2>Options</h2><ul class="legend">{}</ul></section>)",
      options);
}

}  // namespace

Markup render_page(const ReportData& report, const std::string& model_name) {
  Markup sections = render_scores_section(report);
  const Task task = report.schema().task;
  sections +=
      task == Task::survival ? render_survival_section(report) : render_error_curve_section(report);
  sections += render_importance_section(report);
  if (report.is_classification()) {
    sections += render_threshold_sections(report);
    sections += render_calibration_section(report);
  }
  if (task == Task::regression) sections += render_residuals_section(report);
  sections += render_coverage_section(report);
  sections += render_boundary_section(report);
  if (report.is_classification()) {
    sections += render_class_scores_section(report);
    sections += render_confusion_section(report);
  }
  sections += render_dependence_section(report);
  return render_page(report.forest, model_name, std::move(sections));
}

Markup render_page(const Forest& forest, const std::string& model_name, Markup sections) {
  sections += render_options_section(forest);
  return format_markup(R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Weald report: {0}</title><style>{1}</style></head>
<body><h1>Weald report: <bdi>{0}</bdi></h1><p>{2}.</p><main>{3}</main></body></html>
)",
                       model_name, Markup{std::string(kStyle)}, format_forest_summary(forest),
                       sections);
}

}  // namespace weald::cli

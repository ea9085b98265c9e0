#pragma once

// Assembles the HTML report.

#include "cli/report/markup.hpp"
#include "cli/report/report_data.hpp"

namespace weald::cli {

/// Returns a self-contained HTML page with no external resources or scripts.
Markup render_page(const ReportData& report, const std::string& model_name);
/// The same for the given `sections`, which the options of `forest` follow.
Markup render_page(const Forest& forest, const std::string& model_name, Markup sections);

}  // namespace weald::cli

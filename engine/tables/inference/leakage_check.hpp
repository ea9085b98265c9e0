#pragma once

// Detects key columns that leak the target into out-of-bag scores.

#include "tables/column_roles.hpp"

namespace weald::tables {

/// Throws OptionError if a feature is a key (such as a game or patient id) whose rows share their
/// target. A forest would memorize the target by key, and score far better out of bag than on new
/// keys. `exempt_columns` are not checked.
void check_target_leakage(InputTable& table, const ColumnRoles& roles,
                          const ColumnIndices& exempt_columns);

}  // namespace weald::tables

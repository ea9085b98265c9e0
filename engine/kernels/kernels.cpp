// Compiled once for each instruction set, named by WEALD_ISA. Everything except the kernel table
// has internal linkage: the linker must not merge code compiled for different instruction sets.

#include "kernels/kernels.hpp"

#include "kernels/batch_gather.hpp"
#include "kernels/batch_partition.hpp"
#include "kernels/batch_prepare.hpp"
#include "kernels/batch_search.hpp"
#include "kernels/bit_counts.hpp"
#include "kernels/bitonic_sort.hpp"
#include "kernels/fill.hpp"
#include "kernels/fill_pivot.hpp"
#include "kernels/gather.hpp"
#include "kernels/hot_splits.hpp"
#include "kernels/increments.hpp"
#include "kernels/lane_sort.hpp"
#include "kernels/median_search.hpp"
#include "kernels/panel_product.hpp"
#include "kernels/partition.hpp"
#include "kernels/ranks.hpp"
#include "kernels/scan.hpp"
#include "kernels/search.hpp"
#include "kernels/shap.hpp"
#include "kernels/transitions.hpp"

// The second level of macros expands WEALD_ISA.
#define WEALD_CONCAT(prefix, isa) prefix##isa
#define WEALD_STRINGIFY(isa) #isa
#define WEALD_TABLE_NAME(isa) WEALD_CONCAT(kernels_, isa)
#define WEALD_ISA_NAME(isa) WEALD_STRINGIFY(isa)

namespace weald {

extern const Kernels WEALD_TABLE_NAME(WEALD_ISA) = {
    .name = WEALD_ISA_NAME(WEALD_ISA),
    .codes_per_vector = kCodeLanes,
    .gather_row_codes = gather_row_codes,
    .gather_column_codes = gather_column_codes,
    .find_code_ranges = find_code_ranges,
    .find_value_range = find_value_range,
    .encode_target_sums = encode_target_sums,
    .encode_sorted_labels = encode_sorted_labels,
    .fill_histogram = fill_histogram,
    .fill_pivot_histogram = fill_pivot_histogram,
    .scan_histogram = scan_histogram,
    .select_code_range = select_code_range,
    .apply_split_rule = apply_split_rule,
    .partition_rows = partition_rows,
    .prepare_batch = prepare_batch,
    .gather_batch = gather_batch,
    .find_varying_features = find_varying_features,
    .find_batch_ranges = find_batch_ranges,
    .search_batch = search_batch,
    .partition_batch = partition_batch,
    .search_small_median_node = search_small_median_node,
    .compute_ranks = compute_ranks,
    .list_set_bits = list_set_bits,
    .traverse_hot_splits = traverse_hot_splits,
    .decode_transitions = decode_transitions,
    .has_magnitude = has_magnitude,
    .extend_path = extend_path,
    .add_edge_contribution = add_edge_contribution,
    .multiply_panel = multiply_panel,
    .count_set_bits = count_set_bits,
    .list_large_counts = list_large_counts,
    .find_max_count = find_max_count,
    .sort_words = sort_words,
    .sort_short_columns = sort_short_columns,
};

}  // namespace weald

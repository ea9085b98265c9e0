find_package(Threads REQUIRED)
find_package(TBB 2021 REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
find_path(UTF8PROC_INCLUDE_DIR utf8proc.h REQUIRED)
find_package(fmt REQUIRED)
include(${weald_SOURCE_DIR}/cmake/Utf8proc.cmake)
include(${weald_SOURCE_DIR}/cmake/Kernels.cmake)

if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=thread")
  # oneTBB's templates pass tasks through its library, which the sanitizer does not instrument.
  set_source_files_properties(util/thread_arena.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
    COMPILE_OPTIONS -fno-sanitize=thread COMPILE_DEFINITIONS WEALD_THREAD_SANITIZER)
endif()

add_library(weald
  api/anomaly.cpp
  api/bags.cpp
  api/dataset.cpp
  api/dataset_files.cpp
  api/explain.cpp
  api/forest.cpp
  api/import.cpp
  api/prediction.cpp
  api/proximities.cpp
  api/shards.cpp
  api/standard_errors.cpp
  api/survival.cpp
  api/train.cpp
  api/uncertainty.cpp
  data/bag_sampler.cpp
  data/class_weights.cpp
  data/dense_ranks.cpp
  data/log_rank_scores.cpp
  data/oob_mask.cpp
  data/prepared_data.cpp
  data/presort.cpp
  data/sampling_metadata.cpp
  data/sparse_presort.cpp
  data/time_axis.cpp
  data/unlabeled_data.cpp
  data/validation.cpp
  evaluate/bag_reconstruction.cpp
  evaluate/bag_verification.cpp
  evaluate/calibration.cpp
  evaluate/calibration_loss.cpp
  evaluate/class_metrics.cpp
  evaluate/concordance.cpp
  evaluate/decision_threshold.cpp
  evaluate/evaluation_targets.cpp
  evaluate/histogram_metrics.cpp
  evaluate/holdout.cpp
  evaluate/metric_table.cpp
  evaluate/metrics_accumulator.cpp
  evaluate/oob_bias_check.cpp
  evaluate/oob_traversal.cpp
  evaluate/out_of_bag.cpp
  evaluate/prediction_collector.cpp
  evaluate/staged_error_accumulator.cpp
  explain/calibrated_shap.cpp
  explain/decision_paths.cpp
  explain/leaf_matrix.cpp
  explain/outlier_scores.cpp
  explain/partial_dependence.cpp
  explain/permutation_importance.cpp
  explain/permutation_plan.cpp
  explain/permutation_rows.cpp
  explain/permuted_concordance.cpp
  explain/proximity_index.cpp
  explain/proximity_matrix.cpp
  explain/quadrature.cpp
  explain/row_shap_traversal.cpp
  explain/shadow_features.cpp
  explain/shap.cpp
  explain/similarity_order.cpp
  explain/tree_shap_traversal.cpp
  kernels/dispatch.cpp
  model/anomaly.cpp
  model/compressed_sparse_matrix.cpp
  model/criterion.cpp
  model/model.cpp
  model/node_impurity.cpp
  model/postprocessing.cpp
  model/schema_checks.cpp
  model/shards.cpp
  model/tree_import.cpp
  model/tree_packer.cpp
  model/unpack.cpp
  options/option_table.cpp
  options/option_values.cpp
  options/validation.cpp
  pipeline/anomaly_pipeline.cpp
  pipeline/corrected_importance.cpp
  pipeline/postprocessing.cpp
  pipeline/survival_leaves.cpp
  pipeline/training_pipeline.cpp
  predict/block_predictor.cpp
  predict/class_predictor.cpp
  predict/column_traversal.cpp
  predict/dense_rows.cpp
  predict/lockstep_traversal.cpp
  predict/postprocessing.cpp
  predict/predictor.cpp
  predict/row_keys.cpp
  predict/row_predictor.cpp
  predict/simd_prefix_traversal.cpp
  predict/sparse_predictor.cpp
  predict/tree_visit.cpp
  predict/zero_path_index.cpp
  predict/zero_path_traversal.cpp
  schema/arrow_column.cpp
  schema/arrow_stream.cpp
  schema/arrow_table.cpp
  schema/category_index.cpp
  schema/column.cpp
  schema/column_builder.cpp
  schema/column_matcher.cpp
  schema/diagnostics.cpp
  schema/encoded_table.cpp
  schema/encoder.cpp
  schema/label_encoder.cpp
  schema/labels.cpp
  schema/missing_values.cpp
  schema/number_parser.cpp
  schema/number_text.cpp
  schema/string_profile.cpp
  schema/survival_target.cpp
  schema/target.cpp
  schema/text.cpp
  schema/time_text.cpp
  schema/type_inference.cpp
  storage/anomaly_fields.cpp
  storage/checkpoint_file.cpp
  storage/mapped_file.cpp
  storage/model_checks.cpp
  storage/model_file.cpp
  storage/model_serialization.cpp
  storage/on_disk_preparation.cpp
  storage/onnx/onnx_export.cpp
  storage/onnx/onnx_input.cpp
  storage/onnx/onnx_trees.cpp
  storage/output_file.cpp
  storage/prepared_file.cpp
  storage/schema_serialization.cpp
  survival/curve_index.cpp
  survival/leaf_risks.cpp
  train/forest_trainer.cpp
  train/memory_estimate.cpp
  train/memory_plan.cpp
  train/split/candidate_encoder.cpp
  train/split/category_sorter.cpp
  train/split/code_reader.cpp
  train/split/exact_split_refiner.cpp
  train/split/histogram_splitter.cpp
  train/split/median_categories.cpp
  train/split/median_screen.cpp
  train/split/median_splitter.cpp
  train/split/median_sweep.cpp
  train/split/random_splitter.cpp
  train/split/small_node_splitter.cpp
  train/split/sparse_node.cpp
  train/split/split_finder.cpp
  train/statistics/bag.cpp
  train/statistics/median_summarizer.cpp
  train/statistics/node_statistics.cpp
  train/statistics/node_summary.cpp
  train/statistics/sample_view.cpp
  train/statistics/sorted_targets.cpp
  train/statistics/target_quantizer.cpp
  train/survival_options.cpp
  train/training_context.cpp
  train/tree/chance_gain.cpp
  train/tree/importances.cpp
  train/tree/isolation_tree_builder.cpp
  train/tree/leaf_writer.cpp
  train/tree/mutable_tree.cpp
  train/tree/out_of_core_builder.cpp
  train/tree/pack.cpp
  train/tree/parallel_tree_builder.cpp
  train/tree/pruning.cpp
  train/tree/tree_builder.cpp
  tuning/default_search.cpp
  tuning/paired_gain.cpp
  tuning/pruning_path.cpp
  tuning/ranking.cpp
  tuning/score_estimator.cpp
  tuning/search.cpp
  uncertainty/bag_scores.cpp
  uncertainty/corrected_quantiles.cpp
  uncertainty/jackknife_form.cpp
  uncertainty/leaf_cdf.cpp
  uncertainty/leaf_sample_index.cpp
  uncertainty/neighbor_index.cpp
  uncertainty/quantile_calibration.cpp
  uncertainty/residual_distribution.cpp
  uncertainty/standard_error_estimator.cpp
  uncertainty/stored_targets.cpp
  uncertainty/tree_deviations.cpp
  uncertainty/variance_posterior.cpp
  util/cgroup.cpp
  util/disk.cpp
  util/hash.cpp
  util/memory.cpp
  util/memory_budget.cpp
  util/platform_${WEALD_PLATFORM}.cpp
  util/thread_arena.cpp
  util/weighted_histogram.cpp
  ${WEALD_KERNEL_OBJECTS})
add_library(weald::weald ALIAS weald)
weald_compile_options(weald)
target_include_directories(weald INTERFACE
  $<BUILD_INTERFACE:${weald_SOURCE_DIR}/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
# fmt is compiled in, so a program that links weald does not need it.
target_link_libraries(weald PRIVATE TBB::tbb Threads::Threads weald::utf8proc
  $<BUILD_INTERFACE:fmt::fmt-header-only>)
# After the compiler's own directories, which a cross build must find first.
target_compile_options(weald PRIVATE -idirafter${XXHASH_INCLUDE_DIR} -idirafter${UTF8PROC_INCLUDE_DIR})
target_compile_definitions(weald PRIVATE WEALD_VERSION="${PROJECT_VERSION}"
  WEALD_X86_KERNEL_COUNT=${WEALD_X86_KERNEL_COUNT})
set_target_properties(weald PROPERTIES
  VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

add_subdirectory(api/c)
if(WEALD_BUILD_CLI)
  add_subdirectory(tables)
  add_subdirectory(cli)
endif()

// Encoding and prediction.

#include <memory_resource>

#include "api/c/handles.hpp"
#include "api/c/matrix.hpp"
#include "api/c/table.hpp"

namespace weald::c {
namespace {

/// The checked arguments that every prediction function has.
struct PredictionCall {
  PredictionCall(const Forest& trained_forest, FeatureView features, int requested_thread_count)
      : forest(trained_forest), x(features), thread_count(requested_thread_count) {
    check_thread_count_argument(thread_count);
  }

  template <class T>
  std::span<T> require_result_for_outputs(std::string_view name, T* data, std::size_t count) const {
    return require_result(name, data, count, x.rows(), forest.schema().outputs.size());
  }

  void predict_values(double* predictions, std::size_t count) const {
    forest.predict(x, require_result_for_outputs("predictions", predictions, count), thread_count);
  }

  void predict_probabilities(double* probabilities, std::size_t count) const {
    const std::size_t class_count = forest.class_count();
    // Without classes no size is valid, and the error of predict_proba() gives the cause.
    forest.predict_proba(x,
                         class_count == 0 ? std::span<double>()
                                          : require_result("probabilities", probabilities, count,
                                                           x.rows(), class_count),
                         thread_count);
  }

  void predict_labels(const char** labels, std::size_t count) const {
    require_result_for_outputs("labels", labels, count);
    // The ids of one row fit on the stack: a model with over a thousand classes may allocate.
    alignas(std::uint32_t) std::array<std::byte, 4096> stack_buffer;
    std::pmr::monotonic_buffer_resource memory_resource(stack_buffer.data(), stack_buffer.size());
    std::pmr::vector<std::uint32_t> class_ids(count, &memory_resource);
    forest.predict_class(x, class_ids, thread_count);
    const std::vector<Output>& outputs = forest.schema().outputs;
    for (std::size_t index = 0; index < count; ++index)
      labels[index] = outputs[index % outputs.size()].classes[class_ids[index]].c_str();
  }

  const Forest& forest;
  FeatureView x;
  int thread_count;
};

/// Runs the body of a C function that calls predict(PredictionCall) on a matrix.
weald_status predict_matrix(const weald_forest* forest, const weald_matrix* x, int thread_count,
                            auto predict) {
  return translate_exceptions([&] {
    predict(PredictionCall{require_forest(forest), make_feature_view("x", x), thread_count});
  });
}

/// Like predict_matrix(), for an Arrow record batch.
weald_status predict_record_batch(const weald_forest* forest, const ArrowSchema* schema,
                                  const ArrowArray* batch, int thread_count,
                                  weald_diagnostics** diagnostics, auto predict) {
  clear_result(diagnostics);
  return translate_exceptions([&] {
    const Forest& model = require_forest(forest);
    // The caller owns `batch` throughout the call, so the columns can view its buffers.
    const std::shared_ptr<const void> borrowed_batch(std::shared_ptr<const void>(), batch);
    const Table table = import_record_batch(schema, batch, DictionaryScope::used_entries,
                                            thread_count, borrowed_batch);
    Diagnostics collected_diagnostics;
    const Matrix x = model.encode(table, &collected_diagnostics, thread_count);
    predict(PredictionCall{model, x, thread_count});
    return_diagnostics(std::move(collected_diagnostics), diagnostics);
  });
}

}  // namespace

extern "C" {

WEALD_C_API weald_status weald_forest_predict(const weald_forest* forest, const weald_matrix* x,
                                              int thread_count, double* predictions,
                                              size_t prediction_count) {
  return predict_matrix(forest, x, thread_count, [&](const PredictionCall& call) {
    call.predict_values(predictions, prediction_count);
  });
}

WEALD_C_API weald_status weald_forest_predict_proba(const weald_forest* forest,
                                                    const weald_matrix* x, int thread_count,
                                                    double* probabilities,
                                                    size_t probability_count) {
  return predict_matrix(forest, x, thread_count, [&](const PredictionCall& call) {
    call.predict_probabilities(probabilities, probability_count);
  });
}

WEALD_C_API weald_status weald_forest_predict_class(const weald_forest* forest,
                                                    const weald_matrix* x, int thread_count,
                                                    uint32_t* class_ids, size_t class_id_count) {
  return predict_matrix(forest, x, thread_count, [&](const PredictionCall& call) {
    call.forest.predict_class(
        call.x, call.require_result_for_outputs("class_ids", class_ids, class_id_count),
        thread_count);
  });
}

WEALD_C_API weald_status weald_forest_predict_label(const weald_forest* forest,
                                                    const weald_matrix* x, int thread_count,
                                                    const char** labels, size_t label_count) {
  return predict_matrix(forest, x, thread_count, [&](const PredictionCall& call) {
    call.predict_labels(labels, label_count);
  });
}

WEALD_C_API weald_status weald_forest_predict_leaf(const weald_forest* forest,
                                                   const weald_matrix* x, int thread_count,
                                                   uint32_t* leaf_ids, size_t leaf_id_count) {
  return predict_matrix(forest, x, thread_count, [&](const PredictionCall& call) {
    call.forest.apply(call.x,
                      require_result("leaf_ids", leaf_ids, leaf_id_count, call.x.rows(),
                                     call.forest.tree_count()),
                      thread_count);
  });
}

WEALD_C_API weald_status weald_forest_encode(const weald_forest* forest, const weald_table* table,
                                             int thread_count, weald_encoded_table** encoded_table,
                                             weald_diagnostics** diagnostics) {
  clear_result(diagnostics);
  return create_handle("encoded_table", encoded_table, [&] {
    check_thread_count_argument(thread_count);
    Diagnostics collected_diagnostics;
    Matrix x = require_forest(forest).encode(require_pointer("table", table)->columns,
                                             &collected_diagnostics, thread_count);
    return_diagnostics(std::move(collected_diagnostics), diagnostics);
    return x;
  });
}

WEALD_C_API weald_status weald_forest_predict_arrow(const weald_forest* forest,
                                                    const ArrowSchema* schema,
                                                    const ArrowArray* batch, int thread_count,
                                                    double* predictions, size_t prediction_count,
                                                    weald_diagnostics** diagnostics) {
  return predict_record_batch(
      forest, schema, batch, thread_count, diagnostics,
      [&](const PredictionCall& call) { call.predict_values(predictions, prediction_count); });
}

WEALD_C_API weald_status weald_forest_predict_proba_arrow(const weald_forest* forest,
                                                          const ArrowSchema* schema,
                                                          const ArrowArray* batch, int thread_count,
                                                          double* probabilities,
                                                          size_t probability_count,
                                                          weald_diagnostics** diagnostics) {
  return predict_record_batch(forest, schema, batch, thread_count, diagnostics,
                              [&](const PredictionCall& call) {
                                call.predict_probabilities(probabilities, probability_count);
                              });
}

}  // extern "C"

}  // namespace weald::c

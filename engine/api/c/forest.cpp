// A forest's serialization and schema.

#include "api/c/handles.hpp"
#include "api/c/matrix.hpp"

namespace weald::c {
namespace {

static_assert(WEALD_LABEL_INTEGER == static_cast<int>(LabelType::integer) &&
              WEALD_LABEL_REAL == static_cast<int>(LabelType::real) &&
              WEALD_LABEL_TEXT == static_cast<int>(LabelType::text) &&
              WEALD_LABEL_BOOLEAN == static_cast<int>(LabelType::boolean));

template <class T>
const T& get_checked_element(const std::vector<T>& elements, std::string_view index_name,
                             std::size_t index) {
  check_index(index_name, index, elements.size());
  return elements[index];
}

const Feature& get_forest_feature(const weald_forest* forest, std::size_t feature_index) {
  return get_checked_element(require_forest(forest).schema().features, "feature_index",
                             feature_index);
}

const Output& get_forest_output(const weald_forest* forest, std::size_t output_index) {
  return get_checked_element(require_forest(forest).schema().outputs, "output_index", output_index);
}

weald_feature_kind get_feature_kind(const Feature& feature) {
  switch (feature.encoding) {
    case Encoding::ordinal:
      return WEALD_FEATURE_ORDINAL;
    case Encoding::timestamp:
      return WEALD_FEATURE_TIMESTAMP;
    case Encoding::duration:
      return WEALD_FEATURE_DURATION;
    case Encoding::ignored:
      return WEALD_FEATURE_IGNORED;
    case Encoding::plain:
      break;
  }
  return feature.categorical ? WEALD_FEATURE_CATEGORICAL : WEALD_FEATURE_NUMERIC;
}

}  // namespace

extern "C" {

WEALD_C_API const char* weald_get_version() {
  return version().data();  // A view of a string literal.
}

WEALD_C_API weald_status weald_forest_save(const weald_forest* forest, const char* path) {
  return translate_exceptions([&] { require_forest(forest).save(require_pointer("path", path)); });
}

WEALD_C_API weald_status weald_forest_save_bytes(const weald_forest* forest,
                                                 weald_buffer** buffer) {
  return create_handle("buffer", buffer, [&] { return require_forest(forest).to_bytes(); });
}

WEALD_C_API weald_status weald_forest_save_onnx(const weald_forest* forest, const char* path,
                                                weald_type input_type) {
  return translate_exceptions([&] {
    require_forest(forest).save_onnx(require_pointer("path", path),
                                     is_float64_type("input_type", input_type));
  });
}

WEALD_C_API weald_status weald_forest_load(const char* path, weald_forest** forest) {
  return create_handle("forest", forest,
                       [&] { return Forest::load(require_pointer("path", path)); });
}

WEALD_C_API weald_status weald_forest_load_mapped(const char* path, weald_forest** forest) {
  return create_handle("forest", forest,
                       [&] { return Forest::load(require_pointer("path", path), {.mmap = true}); });
}

WEALD_C_API weald_status weald_forest_load_bytes(const void* bytes, size_t byte_count,
                                                 weald_forest** forest) {
  return create_handle("forest", forest, [&] {
    return Forest::from_bytes(require_array<const std::byte>("bytes", bytes, byte_count));
  });
}

WEALD_C_API weald_status weald_forest_get_info(const weald_forest* forest,
                                               weald_forest_info* info) {
  return translate_exceptions([&] {
    const Forest& model = require_forest(forest);
    const Schema& schema = model.schema();
    constexpr std::array kTasks{WEALD_TASK_CLASSIFICATION, WEALD_TASK_REGRESSION,
                                WEALD_TASK_SURVIVAL, WEALD_TASK_ANOMALY};  // In the order of Task.
    *require_pointer("info", info) = {.task = kTasks.at(static_cast<std::size_t>(schema.task)),
                                      .feature_count = schema.features.size(),
                                      .output_count = schema.outputs.size(),
                                      .class_count = model.class_count(),
                                      .tree_count = model.tree_count(),
                                      .node_count = model.node_count()};
  });
}

WEALD_C_API weald_status weald_forest_get_feature(const weald_forest* forest, size_t feature_index,
                                                  weald_feature_info* info) {
  return translate_exceptions([&] {
    const Feature& feature = get_forest_feature(forest, feature_index);
    *require_pointer("info", info) = {.name = feature.name.c_str(),
                                      .kind = get_feature_kind(feature),
                                      .category_count = feature.categories.size(),
                                      .unit = feature.unit.c_str()};
  });
}

WEALD_C_API weald_status weald_forest_get_category(const weald_forest* forest, size_t feature_index,
                                                   size_t category_index, const char** category) {
  return translate_exceptions([&] {
    const auto& categories = get_forest_feature(forest, feature_index).categories;
    *require_pointer("category", category) =
        get_checked_element(categories, "category_index", category_index).c_str();
  });
}

WEALD_C_API weald_status weald_forest_get_output(const weald_forest* forest, size_t output_index,
                                                 weald_output_info* info) {
  return translate_exceptions([&] {
    const Output& output = get_forest_output(forest, output_index);
    *require_pointer("info", info) = {.name = output.name.c_str(),
                                      .label_type = static_cast<int>(output.label_type),
                                      .class_count = output.classes.size()};
  });
}

WEALD_C_API weald_status weald_forest_get_class_label(const weald_forest* forest,
                                                      size_t output_index, size_t class_id,
                                                      const char** label) {
  return translate_exceptions([&] {
    const auto& labels = get_forest_output(forest, output_index).classes;
    *require_pointer("label", label) = get_checked_element(labels, "class_id", class_id).c_str();
  });
}

WEALD_C_API weald_status weald_forest_get_options(const weald_forest* forest,
                                                  weald_options** options) {
  return create_handle("options", options, [&] { return require_forest(forest).options(); });
}

}  // extern "C"

}  // namespace weald::c

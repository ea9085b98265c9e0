// Options by name. The option table defines every name and format.

#include "api/c/handles.hpp"

void weald_options::assign(weald::Options new_options) {
  const std::vector<weald::OptionDescription> descriptions = new_options.describe();
  std::vector<std::string> new_strings;
  new_strings.reserve(3 * descriptions.size());  // A reallocation would move the short strings.
  const auto store_string = [&](std::string_view text) {
    return new_strings.emplace_back(text).c_str();
  };
  std::vector<weald_option> new_entries;
  new_entries.reserve(descriptions.size());
  for (const weald::OptionDescription& description : descriptions) {
    new_entries.push_back({store_string(description.name), store_string(description.value),
                           store_string(description.help)});
  }
  options = std::move(new_options);
  strings = std::move(new_strings);
  entries = std::move(new_entries);
}

namespace weald::c {
namespace {

/// Runs the body of a C function that calls set_option(Options&, name).
weald_status update_option(weald_options* options, const char* name, auto set_option) {
  return translate_exceptions([&] {
    Options updated_options = require_pointer("options", options)->options;
    set_option(updated_options, require_pointer("name", name));
    options->assign(std::move(updated_options));
  });
}

}  // namespace

extern "C" {

WEALD_C_API weald_status weald_options_create(weald_options** options) {
  return create_handle("options", options, [] { return Options(); });
}

WEALD_C_API weald_status weald_options_set(weald_options* options, const char* name,
                                           const char* value) {
  return update_option(options, name, [&](Options& updated_options, std::string_view key) {
    updated_options.set(key, require_pointer("value", value));
  });
}

WEALD_C_API weald_status weald_options_set_int64(weald_options* options, const char* name,
                                                 int64_t value) {
  return update_option(options, name, [&](Options& updated_options, std::string_view key) {
    updated_options.set_value(key, value);
  });
}

WEALD_C_API weald_status weald_options_set_double(weald_options* options, const char* name,
                                                  double value) {
  return update_option(options, name, [&](Options& updated_options, std::string_view key) {
    updated_options.set_value(key, value);
  });
}

WEALD_C_API weald_status weald_options_set_progress_callback(weald_options* options,
                                                             weald_progress_callback callback,
                                                             void* user_data) {
  return translate_exceptions([&] {
    ProgressCallback& progress = require_pointer("options", options)->progress;
    progress = nullptr;
    if (callback == nullptr) return;
    progress = [=](const Progress& state) {
      return callback(state.trees_done, state.trees, user_data) == 0;
    };
  });
}

WEALD_C_API weald_status weald_options_get(const weald_options* options, const char* name,
                                           const char** value) {
  return translate_exceptions([&] {
    const std::string_view key = require_pointer("name", name);
    require_pointer("options", options)->options.get_value(key);  // Throws for an unknown name.
    *require_pointer("value", value) =
        std::ranges::find(options->entries, key, &weald_option::name)->value;
  });
}

WEALD_C_API weald_status weald_options_get_entries(const weald_options* options,
                                                   const weald_option** entries,
                                                   size_t* entry_count) {
  return translate_exceptions([&] {
    return_array(require_pointer("options", options)->entries, "entries", entries, "entry_count",
                 entry_count);
  });
}

}  // extern "C"

}  // namespace weald::c
